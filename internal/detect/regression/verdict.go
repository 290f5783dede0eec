package regression

import (
	"math"
	"slices"
)

// A task speaks only for the series that it judged. Once it has an answer, its regression holds those
// of which that answer is true. The others leave, and open a regression of their own if they are clear enough.

// Verdict is what a task has shown of one series.
type Verdict struct {
	// Finding is Worse, NotWorse or, for a series that the runs left open, Void.
	Finding Finding
	// CouldMiss is the largest step, as a share of the level, that the runs leave room for.
	CouldMiss float64
}

// Same is the verdict on a metric in which a recheck's sides differ by less than a margin.
// It leaves room for somewhat more, since a suspect's first point overstates its step.
func Same(margin float64) Verdict { return Verdict{NotWorse, 1.5 * margin} }

// Undecided is the verdict on a metric that a recheck left open, with the effect that it measured, if any.
func Undecided(margin float64, effect *float64) Verdict {
	if effect == nil {
		return Verdict{Void, math.Inf(1)}
	}
	// A recheck asks for half of a step.
	return Verdict{Void, max(Same(margin).CouldMiss, 2*math.Abs(*effect))}
}

// on returns Worse if the task showed a shift, NotWorse if it ruled out one of that size, and otherwise Void.
func (t Task) on(shift Shift) Finding {
	switch verdict, judged := t.Verdicts[shift.Series]; {
	case verdict.Finding == Worse:
		return Worse
	case judged && math.Abs(shift.After-shift.Before) > verdict.CouldMiss*math.Abs(shift.Before):
		return NotWorse
	}
	return Void
}

// findingFor returns what a task has shown of a regression, which may hold fewer series than it judged, or more.
func (t Task) findingFor(r Regression) Finding {
	some := func(finding Finding) bool {
		return slices.ContainsFunc(r.Shifts, func(s Shift) bool { return t.Verdicts[s.Series].Finding == finding })
	}
	first := r.Shifts[0]
	switch {
	case t.Verdicts == nil:
		return t.Finding
	case some(Worse):
		return Worse
	case t.Finding == NotWorse && some(NotWorse):
		return NotWorse
	case t.Purpose == Recheck && r.Status != Suspect && r.Status != Refuted:
		return Void // Its series have confirmed it since, and another may lead.
	case t.Verdicts[first.Series].Finding == NotWorse && t.on(first) == NotWorse:
		return NotWorse // One noisy series must not keep the others from an answer.
	}
	return Void
}

// track returns a copy of a known regression, less the series that its answer is not about.
func track(r Regression, analyses map[int64]*analysis) *tracked {
	f := &tracked{Regression: r, analyses: analyses}
	f.Shifts, f.Tasks = slices.Clone(r.Shifts), slices.Clone(r.Tasks)
	for i, task := range r.Tasks {
		f.Tasks[i].Finding = task.findingFor(r)
	}
	answer, answered := f.answer()
	// A person's word covers all that they saw.
	if !answered || !f.Status.Open() && f.Status != Recovered {
		return f
	}
	if at := slices.IndexFunc(f.Shifts, func(s Shift) bool { return f.shown(answer, s) == answer.Finding }); at > 0 {
		f.Shifts = slices.Concat(f.Shifts[at:at+1], f.Shifts[:at], f.Shifts[at+1:])
	}
	f.Shifts = append(f.Shifts[:1], slices.DeleteFunc(f.Shifts[1:], func(s Shift) bool { return !f.admits(s) })...)
	return f
}

// answer returns the task that has the last word on which series belong, if one has.
func (f *tracked) answer() (Task, bool) {
	for _, purpose := range []Purpose{Bisection, Recheck} {
		if task, _ := f.last(purpose); task.Finding == Worse || task.Finding == NotWorse {
			return task, task.Verdicts != nil
		}
	}
	return Task{}, false
}

// shown is Task.on, except that the job's own runs rule out nothing that was seen elsewhere.
func (f *tracked) shown(task Task, shift Shift) Finding {
	if f.isElsewhere(shift) {
		return task.on(shift).unlessCleared()
	}
	return task.on(shift)
}

func (f *tracked) isElsewhere(shift Shift) bool {
	c := f.analyses[shift.Series]
	return c != nil && c.Elsewhere != ""
}

// admits says that a shift may be part of the regression, for all that was run.
func (f *tracked) admits(shift Shift) bool {
	answer, answered := f.answer()
	switch {
	case !answered:
		return true
	case answer.Finding == Worse && answer.Purpose == Recheck:
		return f.shown(answer, shift) != NotWorse // It ends at the first series that is worse, and leaves the rest to the bisection.
	case answer.Finding == NotWorse && f.isElsewhere(f.Shifts[0]):
		return f.isElsewhere(shift) // It is left to its series.
	}
	return f.shown(answer, shift) == answer.Finding
}
