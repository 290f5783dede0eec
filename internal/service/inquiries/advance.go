package inquiries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"strings"
	"time"

	"bisectd/internal/bisect/compare"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/store"
)

// Unattended is who the work that a job starts by itself is put down to.
const Unattended = "bisectd"

// Advance makes an inquiry's next decision and stores it. It returns
// store.ErrStale if the evidence changed meanwhile.
func (e *Coordinator) Advance(ctx context.Context, id int64) error {
	s, readings, err := e.load(ctx, id)
	if s == nil {
		return err
	}
	defer e.cache.keep(id, &s.kept)
	inquiry := s.Inquiry
	step, err := e.decide(ctx, s)
	if errors.Is(err, store.ErrStale) || err != nil && (store.Unavailable(err) || ctx.Err() != nil) {
		return err
	}
	if err != nil {
		// Most likely git cannot reach the repository.
		step = s.halted(s.Standing, err.Error(), true)
		step.Forgive, step.Due = false, outagePause
	}
	s.keepIsolated(&step)
	if s.Unasked {
		step = e.withoutRuns(ctx, s, step)
	}
	step.Standing.Proxy = s.Standing.Proxy
	s.addRecounted(readings)
	s.addCharted(step.Standing, readings)
	step.Readings = readings
	if left := time.Duration(s.Spec.MaxTime) - s.Active; s.Spec.MaxTime > 0 && step.Due == 0 {
		step.Due = max(left, time.Millisecond)
	}
	if s.State == record.Paused {
		step = store.Step{State: record.Paused, Standing: step.Standing, Readings: readings}
	}
	if err := e.Store.SaveStep(ctx, inquiry, step); err != nil {
		return err
	}
	if !step.State.Open() {
		e.Log.Info(string(s.Kind)+" ended", "id", id, "state", step.State, "runs", step.Standing.Runs)
	}
	return nil
}

// load returns what an open inquiry's next decision is made from, and the readings that are new. For one that has ended it returns nothing.
func (e *Coordinator) load(ctx context.Context, id int64) (*snapshot, map[int64]record.Reading, error) {
	inquiry, err := e.Store.Inquiry(ctx, id)
	if err != nil || !inquiry.State.Open() {
		return nil, nil, err
	}
	s := &snapshot{Inquiry: inquiry, kept: *e.cache.take(id)}
	if s.runs, err = e.Store.Evidence(ctx, id); err != nil {
		return nil, nil, err
	}
	if s.acts, err = e.acts(ctx, inquiry); err != nil {
		return nil, nil, err
	}
	conditions, err := e.Store.Conditions(ctx, s.ConditionsID)
	if err != nil {
		return nil, nil, err
	}
	s.scripts, s.built = conditions.Scripts(), e.findBuilds(s, conditions)
	ofExplain := map[int64]record.Reading{}
	if err := e.partExplaining(ctx, s, ofExplain); err != nil {
		return nil, nil, err
	}
	readings, err := e.read(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(readings, ofExplain)
	s.partChecks()
	return s, readings, nil
}

func (e *Coordinator) decide(ctx context.Context, s *snapshot) (step store.Step, err error) {
	// One inquiry must not take down a server, again at every start.
	defer func() {
		if cause := recover(); cause != nil {
			e.Log.Error("panic while deciding", "inquiry", s.ID, "cause", cause, "stack", string(debug.Stack()))
			step, err = s.halted(s.Standing, ownFault(cause), false), nil
		}
	}()
	if step, waits, err := e.awaitProxy(ctx, s); waits || err != nil {
		return step, err
	}
	s.staleCache = s.cacheMisleads()
	if step, err = e.stepAny(ctx, s); err != nil || s.Kind == record.Measurement {
		return step, err
	}
	found := cmp.Or(s.obstacle(), s.untested(step.State))
	// A regression may hold metrics that only CI reports, and takes an answer only for those that were judged.
	if found == nil && (s.Job == "" || s.CreatedBy != Unattended) {
		found = s.unmatched(step.State)
	}
	if found != nil {
		return e.meet(ctx, s, step, found)
	}
	if err := e.checkCaches(ctx, s, &step); err != nil {
		return step, err
	}
	if err := e.checkIsolated(ctx, s, &step); err != nil {
		return step, err
	}
	if found, err := e.checkLeftovers(ctx, s, &step); err != nil {
		return step, err
	} else if found != nil {
		return e.meet(ctx, s, step, found)
	}
	if err := e.explainUnfound(ctx, s, &step); err != nil {
		return step, err
	}
	if err := cmp.Or(e.explainCulprits(ctx, s, &step), e.findRerun(ctx, s, &step)); err != nil {
		return step, err
	}
	if next, reason, needed := s.probe(); needed && step.State == record.Running {
		step.Next, step.Reason = nil, reason
		for _, candidate := range next {
			if candidate, err = e.withTree(ctx, s, candidate); err != nil {
				return step, err
			}
			if candidate.Conflict != "" {
				return s.halted(step.Standing, "an end cannot be tested: "+candidate.Conflict+"; leave out the revert, or choose another end", false), nil
			}
			step.Next = append(step.Next, candidate)
		}
	}
	step.Delay = s.pace(len(step.Next))
	if len(s.inFlight()) > 0 && len(step.Next) == 0 || len(s.trailingLosses()) > 0 {
		step.Waiting = s.Waiting // It lasts until a run goes through.
	}
	if !step.State.Open() {
		step.Waiting = ""
	}
	s.suggestKeep(&step)
	step.Incremental = s.incremental(step)
	err = e.watchEnds(ctx, s, &step)
	return step, err
}

// stepAny returns what the runs that count call for, before any answer is checked.
func (e *Coordinator) stepAny(ctx context.Context, s *snapshot) (store.Step, error) {
	if s.Kind == record.Bisection {
		return e.stepOnBuilds(ctx, s)
	}
	return e.stepSides(ctx, s)
}

// meet turns a step into what an obstacle leaves of it.
func (e *Coordinator) meet(ctx context.Context, s *snapshot, step store.Step, found *obstacle) (store.Step, error) {
	var said string
	if found.lines > 0 {
		tail, err := e.logTail(ctx, found.run, found.phase, found.lines)
		if err != nil {
			return step, err
		}
		switch tail = plain.Text(tail); {
		case strings.Contains(tail, "\n"):
			said = fmt.Sprintf("The log of run %d ends:\n%s", found.run.ID, tail)
		case tail != "":
			said = fmt.Sprintf("Run %d said: %s", found.run.ID, tail)
		}
	}
	if found.inconclusive {
		return untestable(step.Standing, found.message+".", said), nil
	}
	halted := s.halted(step.Standing, strings.TrimSuffix(found.message+". "+said, ". "), found.passing)
	if halted.State.Open() {
		halted.Next, halted.Incremental, halted.Delay = step.Next, s.incremental(step), outagePause
		halted.Due = outagePause
	}
	return halted, nil
}

// untestable returns the step of a comparison with a side that cannot be tested. Resuming it tries that side again.
func untestable(standing record.Standing, reason, said string) store.Step {
	standing.Comparison.State, standing.Comparison.Reason, standing.Comparison.Next = compare.Inconclusive, reason, nil
	if standing.AwaitsResume = true; said != "" {
		standing.Notes = append(standing.Notes, said)
	}
	return store.Step{State: record.State(compare.Inconclusive), Standing: standing, Reason: reason, Forgive: true}
}

// halted returns the step of an inquiry that cannot go on. A server waits for
// what may pass, but not for a proxy; anything else fails, and can be resumed.
func (s *snapshot) halted(standing record.Standing, why string, passing bool) store.Step {
	if passing && s.Served && s.ProxyOf == 0 && !s.timeIsUp() {
		return store.Step{State: record.Running, Standing: standing, Waiting: why, Forgive: true,
			Reason: "Trying again after a pause, since nothing could be run."}
	}
	if bisection := standing.Bisection; bisection != nil {
		bisection.Culprits = nil // Runs of a broken job convict nobody.
	}
	return store.Step{State: record.Failed, Standing: standing, Error: why, Reason: why}
}
