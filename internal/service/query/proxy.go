package query

import (
	"fmt"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/record"
	"bisectd/internal/render"
)

// ProxyOf describes a bisection's proxy as a decision saw it, or returns nil.
func ProxyOf(inquiry record.Inquiry, standing record.Standing) *api.Proxy {
	stored := standing.Proxy
	if stored == nil {
		return nil
	}
	proxy := &api.Proxy{Name: inquiry.Spec.Proxy, Bisection: optional(stored.ID), State: api.ProxyNamed, Runs: stored.Runs, Named: list(stored.Named), Dropped: stored.Dropped}
	named := slices.Concat(slices.Concat(stored.Named...), stored.Merges)
	agrees := func(c stages.Culprit) bool {
		return slices.ContainsFunc(c.Suspects, func(suspect string) bool { return slices.Contains(named, suspect) })
	}
	switch own := standing.Bisection; {
	case stored.Searching() && inquiry.State.Open():
		proxy.State = api.ProxySearching
	case stored.Searching():
		proxy.State, proxy.Dropped = api.ProxyDropped, "it had not finished when this bisection ended"
	case stored.Dropped != "":
		proxy.State = api.ProxyDropped
	case own == nil || own.State != bisect.Found && own.State != bisect.NoRegression:
	case slices.ContainsFunc(own.Culprits, agrees):
		proxy.State = api.ProxyConfirmed
	default:
		proxy.State, proxy.Dropped = api.ProxyDropped, "this job's own runs do not bear that out"
	}
	return proxy
}

// addProxy tells of a bisection's proxy, or that it is the search of one.
func addProxy(b *api.Bisection, inquiry record.Inquiry) {
	if b.ProxyOf = inquiry.ProxyOf; b.ProxyOf != 0 {
		b.Notes = append(b.Notes, fmt.Sprintf("This is the search of a proxy for bisection %d, whose own runs decide.", b.ProxyOf))
	}
	if b.Proxy = ProxyOf(inquiry, inquiry.Standing); b.Proxy != nil {
		b.Stages, b.Notes = slices.Insert(b.Stages, 0, render.ProxyStage(*b.Proxy)), append(b.Notes, render.ProxyNotes(*b.Proxy)...)
	}
}
