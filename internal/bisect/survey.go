package bisect

import (
	"maps"
	"math"
	"slices"
	"sort"

	"bisectd/internal/stats"
	"bisectd/internal/stats/bayes"
)

// A survey is the evidence, sorted by commit.
type survey struct {
	Settings
	Evidence
	// sites are the commits that have samples, in order.
	sites []site
	// runs are the samples in the order of time, on the axis.
	runs []bayes.Run
	axis axis
	// skipped commits were tried in vain; blocked holds them and the untestable ones.
	skipped []int
	blocked spans
	// left is the number of runs that the budget still allows.
	left int
}

type site struct {
	at      int
	samples []Sample
	// values are the samples on the axis.
	values []float64
	fresh  int
}

func newSurvey(s Settings, e Evidence) *survey {
	e.Last = max(1, e.Last)
	v := &survey{Settings: s, Evidence: e, left: s.MaxRuns - len(e.InFlight)}
	type tally struct {
		site
		skips, index int
	}
	tallies := map[int]*tally{}
	for _, r := range e.Runs {
		if !r.Reused {
			v.left--
		}
		if r.At < 0 || r.At > e.Last {
			continue
		}
		t := tallies[r.At]
		if t == nil {
			t = &tally{site: site{at: r.At}}
			tallies[r.At] = t
		}
		if !v.isSample(r) {
			t.skips++
			continue
		}
		t.samples, t.skips = append(t.samples, r.Sample), 0
		if !r.Reused {
			t.fresh++
		}
	}
	if e.Spent {
		v.left = 0
	}

	untestable := newSpans(e.Untestable)
	blocked := slices.Clone(e.Untestable)
	for _, at := range slices.Sorted(maps.Keys(tallies)) {
		t := tallies[at]
		if untestable.holds(at) || t.skips >= fewRuns || t.skips > 0 && t.fresh == 0 {
			v.skipped, blocked, t.index = append(v.skipped, at), append(blocked, Span{at, at}), -1
			continue
		}
		t.index, v.sites = len(v.sites), append(v.sites, t.site)
	}
	v.blocked = newSpans(blocked)

	members := stats.Labels[string]{}
	for _, r := range e.Runs {
		if t := tallies[r.At]; t != nil && t.index >= 0 && v.isSample(r) {
			v.runs = append(v.runs, bayes.Run{Site: t.index, Member: members.Number(r.Member), Reused: r.Reused})
		}
	}
	if s.Kind == Spread && len(v.sites) > 0 {
		v.placeRuns(Settings{Kind: Metric})
		v.takeDeviations()
	}
	v.placeRuns(s)
	return v
}

// placeRuns puts every sample on a new axis.
func (v *survey) placeRuns(s Settings) {
	v.axis = newAxis(s, v.sites)
	for i := range v.sites {
		v.sites[i].values = nil
	}
	for n := range v.runs {
		own := &v.sites[v.runs[n].Site]
		v.runs[n].Value = v.axis.place(own.samples[len(own.values)], n)
		own.values = append(own.values, v.runs[n].Value)
	}
}

// freshRuns counts the samples that this search made.
func (v *survey) freshRuns() (n int) {
	for _, s := range v.sites {
		n += s.fresh
	}
	return n
}

// isSample is false for a skip, and for a value that is no number.
func (v *survey) isSample(r Run) bool {
	return !r.Skip && (v.Kind == PassFail || r.TimedOut || !math.IsNaN(r.Value) && !math.IsInf(r.Value, 0))
}

// gap returns the commits after one site, up to the next.
func (v *survey) gap(i int) Span { return Span{v.sites[i].at + 1, v.sites[i+1].at} }

// siteFrom returns the index of the first site at or after a commit.
func (v *survey) siteFrom(at int) int {
	return sort.Search(len(v.sites), func(i int) bool { return v.sites[i].at >= at })
}

func (v *survey) isSite(at int) bool {
	i := v.siteFrom(at)
	return i < len(v.sites) && v.sites[i].at == at
}

// isClosed says that no run can narrow a gap further.
func (v *survey) isClosed(gap int) bool {
	span := v.gap(gap)
	return v.blocked.freeFrom(span.First) >= span.Last
}

// room is the number of runs that may start now.
func (v *survey) room() int { return max(0, min(v.left, v.Slots-len(v.InFlight))) }

// startable returns as many of the wanted runs as there is room for, less those in flight.
func (v *survey) startable(wanted []int) []int {
	for _, at := range v.InFlight {
		if i := slices.Index(wanted, at); i >= 0 {
			wanted = slices.Delete(wanted, i, i+1)
		}
	}
	return wanted[:min(len(wanted), v.room())]
}

func (v *survey) errorRate() float64 { return 1 - v.Confidence }
