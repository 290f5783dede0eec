package render

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/plain"
)

// ProxyStage describes a proxy's search as the first stage of a bisection.
func ProxyStage(p api.Proxy) api.Stage {
	stage := api.Stage{Kind: api.ProxyStage, Title: "Search with the proxy " + plain.Line(p.Name), State: bisect.Found}
	switch {
	case p.State == api.ProxySearching:
		stage.State = bisect.Running
	case len(p.Named) == 0:
		stage.State, stage.Outcome = bisect.Inconclusive, "dropped after "+Count(p.Runs, "run")
	default:
		stage.Outcome = fmt.Sprintf("%s, in %s of its own", namedByProxy(p), Count(p.Runs, "run"))
		if p.State == api.ProxyDropped {
			stage.State, stage.Outcome = bisect.Inconclusive, stage.Outcome+"; dropped"
		}
	}
	return stage
}

// ProxyNotes says what a proxy did for a bisection, once that is known.
func ProxyNotes(p api.Proxy) []string {
	name, where := plain.Line(p.Name), ""
	if p.Bisection != nil {
		where = fmt.Sprintf(" `bisectd show %d` has its %s.", *p.Bisection, Count(p.Runs, "run"))
	}
	switch {
	case p.State == api.ProxyConfirmed:
		return []string{fmt.Sprintf("The proxy %s searched first, and named %s. The answer rests on this job's own runs.%s", name, namedByProxy(p), where)}
	case p.State == api.ProxyDropped && len(p.Named) > 0:
		return []string{fmt.Sprintf("The proxy %s was dropped: it named %s, and %s.%s", name, namedByProxy(p), p.Dropped, where)}
	case p.State == api.ProxyDropped:
		return []string{fmt.Sprintf("The proxy %s was dropped: %s.%s", name, strings.TrimSuffix(plain.Line(p.Dropped), "."), where)}
	}
	return nil
}

func namedByProxy(p api.Proxy) string {
	var names []string
	for _, suspects := range p.Named {
		name := plain.Short(suspects[0])
		if len(suspects) > 1 {
			name = fmt.Sprintf("one of %s to %s", name, plain.Short(suspects[len(suspects)-1]))
		}
		names = append(names, name)
	}
	return strings.Join(names, " and ")
}
