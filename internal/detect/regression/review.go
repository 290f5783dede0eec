package regression

import (
	"cmp"
	"math"
	"slices"

	"bisectd/internal/job"
)

// leastEffect keeps a metric without noise, such as a binary's size, from opening a regression at every commit.
const leastEffect = 0.005

// Settings are what a job allows.
type Settings struct {
	// MinEffect is the smallest change that opens a regression, or 0 for leastEffect.
	MinEffect       job.Effect
	Recheck, Bisect bool
	// MaxRuns is the budget of one bisection.
	MaxRuns int
	Budget  Budget
}

// Update is a regression that is new or has changed, and what to run for it.
type Update struct {
	Regression
	Order *Order
	// Raised says that it has just been confirmed.
	Raised bool
}

// Review returns what changes, given a job's watched series and the regressions
// that are known in them. The same evidence never orders the same work twice.
func Review(settings Settings, series []Series, known []Regression) []Update {
	return review(settings, analyzeAll(series), known)
}

func byID(all []*analysis) map[int64]*analysis {
	analyses := make(map[int64]*analysis, len(all))
	for _, c := range all {
		analyses[c.ID] = c
	}
	return analyses
}

func review(settings Settings, all []*analysis, known []Regression) []Update {
	analyses := byID(all)
	regressions := make([]*tracked, len(known))
	for i, r := range known {
		regressions[i] = track(r, analyses)
	}
	news := slices.DeleteFunc(unexplained(all, regressions), func(s detection) bool { return s.isBelow(settings.MinEffect) || !s.isNews() })
	regressions = group(regressions, news, all)

	var updates []Update
	for i, f := range regressions {
		f.analyses = analyses
		update := f.advance(&settings)
		if order := update.Order; order != nil && order.Purpose == Bisection {
			order.Bystanders = f.bystanders(settings.MinEffect, order.MinEffect, regressions)
		}
		if i >= len(known) || update.Order != nil || !update.sameAs(known[i]) {
			updates = append(updates, update)
		}
	}
	return updates
}

func (s detection) isBelow(least job.Effect) bool {
	if least.IsAmount() {
		return math.Abs(s.after-s.before) < least.Size
	}
	return s.size() < cmp.Or(least.Size, leastEffect)
}

func (r Regression) sameAs(other Regression) bool {
	return r.Status == other.Status && r.Reason == other.Reason && r.Waiting == other.Waiting &&
		r.span() == other.span() && slices.Equal(r.Shifts, other.Shifts)
}
