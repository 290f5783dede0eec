package regression

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
)

// advance moves a regression on by what its series and its tasks have shown,
// and charges what it orders to the budget.
func (f *tracked) advance(settings *Settings) Update {
	was := f.Status
	var order *Order
	f.Waiting = ""
	if f.Rewritten && f.Status.Open() {
		f.become(Dismissed, "Its commits are no longer on the branch.")
	}
	if f.Status == Refuted && f.deservesSecondLook() {
		order = f.lookAgain(settings)
	} else if f.Status == Suspect {
		order = f.weighSuspect(settings)
	}
	if f.Status == Recovered && f.stillFails() {
		f.become(Confirmed, "It passed for a while, and still fails at times.")
	}
	if f.Status == Confirmed {
		order = f.weighConfirmed(settings)
	}
	return Update{Regression: f.Regression, Order: order, Raised: f.Status == Confirmed && was != Confirmed}
}

func (f *tracked) become(status Status, reason string) { f.Status, f.Reason = status, reason }

func (f *tracked) weighSuspect(settings *Settings) *Order {
	recheck, rechecked := f.last(Recheck)
	bisection, bisected := f.last(Bisection)
	_, lasting := f.clearest(true)
	if f.elsewhere() != "" {
		recheck.Finding, bisection.Finding = recheck.Finding.unlessCleared(), bisection.Finding.unlessCleared()
	}
	switch {
	case bisected && bisection.Finding == Worse:
		f.become(Confirmed, "The bisection found its culprit.")
	case bisected && bisection.Finding == NotWorse:
		f.become(Refuted, noRegression)
	case rechecked && recheck.Finding == Worse:
		f.become(Confirmed, "Run again, the bad commit is worse than the good one.")
	case rechecked && recheck.Finding == NotWorse && recheck.Lasting:
		f.become(Refuted, "The series has moved, but run side by side the bad commit is no worse than the good one; the cause is likely outside the repository.")
	case rechecked && recheck.Finding == NotWorse:
		f.become(Refuted, "Run again, the bad commit is no worse than the good one.")
		if f.deservesSecondLook() {
			return f.lookAgain(settings)
		}
	case rechecked && recheck.Finding == Pending:
	case !lasting && f.isOver(likely):
		f.become(Refuted, "The series went back to its old level.")
	default:
		if len(f.Tasks) == 0 {
			f.aim(lasting)
			if order := f.orderRecheck(settings, lasting); order != nil {
				return order
			}
		}
		if lasting {
			f.confirmBySeries()
		} else {
			f.Reason = "The newest points are surprising; later ones will tell." + f.notReproduced()
		}
	}
	return nil
}

const noRegression = "The bisection found that in these series the bad commit is no worse than the good one."

func (f *tracked) confirmBySeries() {
	f.aim(true)
	f.Waiting = ""
	f.become(Confirmed, "The series has stayed on its new level."+f.notReproduced())
}

// elsewhere says why the job's own runs cannot refute the regression, if they cannot.
func (f *tracked) elsewhere() string {
	for _, shift := range f.Shifts {
		if c := f.analyses[shift.Series]; c != nil && c.Elsewhere != "" {
			return c.Elsewhere
		}
	}
	return ""
}

// notReproduced returns sentences to add to a reason, if runs that cannot refute found no difference.
func (f *tracked) notReproduced() string {
	if f.elsewhere() == "" || !slices.ContainsFunc(f.Tasks, func(t Task) bool { return t.Finding == NotWorse }) {
		return ""
	}
	return " The job's own runs show no difference, which does not refute it. " + f.elsewhere()
}

// unlessCleared takes no difference for no answer.
func (f Finding) unlessCleared() Finding {
	if f == NotWorse {
		return Void
	}
	return f
}

// deservesSecondLook says that a suspect was refuted and its series stayed worse
// all the same. A spike may have hidden a real step beside it, or a test may fail
// too seldom for a few runs to show.
func (f *tracked) deservesSecondLook() bool {
	_, lasting := f.clearest(true)
	return lasting && !f.lookedHard() && !f.Rewritten
}

func (f *tracked) lookAgain(settings *Settings) *Order {
	if recheck, rechecked := f.last(Recheck); !rechecked || recheck.Lasting {
		f.Status = Suspect
		return f.weighSuspect(settings)
	}
	order := f.orderRecheck(settings, true)
	if order != nil {
		// The first commit on the new level has been cleared, so the step lies after it if anywhere.
		s, _ := f.clearest(true)
		f.aim(true)
		if later := s.Points[min(s.index+lastingPoints, s.end)-1]; later.Position > f.Bad.Position {
			f.Bad = later.Commit
		}
		f.Status = Suspect
	}
	return order
}

func (f *tracked) weighConfirmed(settings *Settings) *Order {
	bisection, bisected := f.last(Bisection)
	recheck, _ := f.last(Recheck)
	cleared := bisected && bisection.Finding == NotWorse
	first := f.analyses[f.Shifts[0].Series]
	switch {
	case cleared && f.elsewhere() == "":
		f.become(Refuted, noRegression)
	case f.isOver(surely):
		f.become(Recovered, "The series is back on its old level.")
	case cleared:
		f.Reason = "The series has moved." + f.notReproduced()
	case !bisected && recheck.Finding == NotWorse && first != nil && first.Elsewhere != "":
		f.narrow() // A bisection would find no more than the recheck did.
	case !bisected:
		f.narrow()
		if settings.Bisect {
			return f.charge(settings, Order{Purpose: Bisection, MinEffect: f.subtleEffect(), MaxRuns: min(settings.MaxRuns, settings.Budget.mostForOne())})
		}
	}
	return nil
}

// subtleEffect returns half of a step so small that a search scaled to the noise might pass it over, or else 0.
func (f *tracked) subtleEffect() float64 {
	const plainToSee, oftenFails = 4, 0.3
	for _, s := range f.detections {
		step := s.after - s.before
		if s.ID == f.Shifts[0].Series && (s.Kind == Metric && step < plainToSee*s.noise || s.Kind != Metric && step < oftenFails) {
			return min(s.size(), 1) / 2
		}
	}
	return 0
}

// narrow shrinks the range to what results that came late have left of it.
func (f *tracked) narrow() {
	for _, s := range f.detections {
		inside := s.span.good.Position >= f.Good.Position && s.span.bad.Position <= f.Bad.Position
		if s.ID == f.Shifts[0].Series && s.lasting && inside && len(f.Tasks) < 2 {
			f.Good, f.Bad = s.span.good, s.span.bad
		}
	}
}

// clearest returns the best of the detections, or of those that last and are in effect.
func (f *tracked) clearest(lasting bool) (detection, bool) {
	detections := slices.DeleteFunc(slices.Clone(f.detections), func(s detection) bool {
		return lasting && (!s.lasting || s.isBack(s.index, s.before, s.after, surely))
	})
	if len(detections) == 0 {
		return detection{}, false
	}
	// The job's own runs are likeliest to show what was seen under their conditions.
	if own := slices.DeleteFunc(slices.Clone(detections), func(s detection) bool { return s.Elsewhere != "" }); len(own) > 0 {
		detections = own
	}
	return slices.MaxFunc(detections, func(a, b detection) int { return cmp.Compare(a.clarity(), b.clarity()) }), true
}

// aim makes the clearest detection the one that is run, with its range.
func (f *tracked) aim(lasting bool) {
	if s, ok := f.clearest(lasting); ok && !s.span.empty() {
		f.Shifts[f.shiftOf(s.ID)] = f.Shifts[0]
		f.Shifts[0], f.Good, f.Bad = s.shift(), s.span.good, s.span.bad
	}
}

// stillFails says that what looked like a recovery was a flaky test's run of luck.
func (f *tracked) stillFails() bool {
	s, lasting := f.clearest(true)
	return lasting && s.Kind != Metric && s.end == len(s.values) && !f.Rewritten && !f.isOver(surely)
}

// isOver says that the first series and most of the others are back on their old levels. None that is
// still reported may plainly be on its new one, as where only one of two culprits was reverted.
func (f *tracked) isOver(wanted certainty) bool {
	back := 0
	for i, shift := range f.Shifts {
		switch c := f.analyses[shift.Series]; {
		case c != nil && c.isBack(c.from(f.Bad), c.turn(shift.Before), c.turn(shift.After), wanted):
			back++
		case i == 0, c != nil && c.keepsUpWith(f.analyses[f.Shifts[0].Series]) && c.stays(c.from(f.Bad), c.turn(shift.Before), c.turn(shift.After)):
			return false
		}
	}
	return 2*back >= len(f.Shifts)
}

// orderRecheck asks whether half of the step shows again. Since the series has
// given evidence of its own, a modest confidence is enough.
func (f *tracked) orderRecheck(settings *Settings, lasting bool) *Order {
	s, seen := f.clearest(lasting)
	if !settings.Recheck || !seen {
		return nil
	}
	order := Order{Purpose: Recheck, Lasting: lasting, MinEffect: min(s.size(), 1) / 2, Confidence: 0.8, MaxRuns: 12}
	if lasting {
		order.Confidence, order.MaxRuns = 0.9, 24
	}
	if s.Kind == Metric {
		// The metrics share the error rate, and a run of each side halves it.
		order.MaxRuns += 2 * bits.Len(uint(len(f.Shifts)-1))
	}
	order.MaxRuns = min(order.MaxRuns, settings.Budget.mostForOne())
	ordered := f.charge(settings, order)
	if ordered != nil {
		f.Reason = "The good and the bad commit are being run again."
	}
	return ordered
}

// Budget is the runs that rechecks and automatic bisections may take.
type Budget struct {
	// Spent includes all that the tasks under way may yet take.
	Runs, Spent int
}

// worthStarting is the fewest runs with which a task may come to an answer.
const worthStarting = 20

// mostForOne keeps one hard bisection from holding up all else.
func (b Budget) mostForOne() int { return max(b.Runs/2, min(b.Runs, 2*worthStarting)) }

// charge returns the order with the runs that the budget leaves it, or nil if those are too few.
func (f *tracked) charge(settings *Settings, order Order) *Order {
	budget := &settings.Budget
	left := budget.Runs - budget.Spent
	if left < min(order.MaxRuns, worthStarting, (budget.Runs+1)/2) {
		f.Waiting = fmt.Sprintf("The %s waits for the job's %d automatic runs in seven days, which are taken; raise auto_runs, or start the bisection yourself.", order.Purpose, budget.Runs)
		return nil
	}
	order.MaxRuns = min(order.MaxRuns, left)
	budget.Spent += order.MaxRuns
	return &order
}
