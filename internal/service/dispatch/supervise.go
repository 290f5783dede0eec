package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/service/bumps"
	"bisectd/internal/store"
)

// supervision follows one attempt from its claim to its release.
type supervision struct {
	*Dispatcher
	assignment store.Assignment
	recorder   *Recorder
	runner     runner.Runner
	launch     runner.Launch
	woken      chan struct{}
	lateness   lateness
}

// arrival is how an attempt came to its supervisor.
type arrival int

const (
	claimedHere arrival = iota
	// adopted is an attempt whose holder is gone. It goes on if it runs elsewhere.
	adopted
	// evicted is one that is taken over only to be ended.
	evicted
)

func (d *Dispatcher) supervise(ctx context.Context, assignment store.Assignment, how arrival) error {
	spec := assignment.Spec
	s := &supervision{Dispatcher: d, assignment: assignment, recorder: NewRecorder(d.Store, assignment), runner: d.Runners[spec.Runner], woken: make(chan struct{}, 1)}
	s.launch = runner.Launch{
		Name: assignment.Name, Order: Order(assignment), Conditions: assignment.ConditionsHash, Reporter: s.recorder, Wake: s.wake,
		Place: spec.On(assignment.Member), Member: assignment.Member,
	}
	if spec.Runner.Remote() {
		return s.superviseRemote(ctx, how)
	}
	if spec.Runner == job.ByHand {
		s.runner = d.preparation(ctx, assignment.Inquiry)
	} else if d.Foresee != nil && spec.Slots == 1 && spec.Pool == "" {
		s.launch.Foresee = s.foresee
	}
	if !spec.Unconfined {
		s.launch.Confinement = d.Confinement
	}
	why, endTurn := interrupted("the bisectd that ran it ended"), func() {}
	if how == claimedHere {
		why, endTurn = s.carryOutInTurn(ctx)
	}
	// The teardown runs also when this process is stopping.
	err := s.runner.Remove(context.WithoutCancel(ctx), s.launch)
	if endTurn(); err != nil {
		return err
	}
	if err := s.end(ctx, why); err != nil {
		return err
	}
	return s.release(ctx, nil)
}

// Order returns what an assignment's attempt does.
func Order(assignment store.Assignment) attempt.Order {
	changed, unset := assignment.Spec.Changed(assignment.Candidate.Settings)
	order := orderOf(changed)
	order.Unset, order.Mask = unset, assignment.Spec.Secrets()
	order.Run, order.Seed, order.OwnCache, order.Watch = assignment.Run, assignment.Seed, assignment.OwnCache, assignment.Watch
	order.Isolation = assignment.Isolation
	order.Commit, order.Tree, order.CutAfter = assignment.Candidate.Commit, assignment.Candidate.Tree, assignment.CutAfter
	if assignment.Candidate.Explain {
		setExplain(&order, assignment.Spec)
	}
	bumps.Prepare(&order, assignment.Spec, assignment.Candidate.Candidate)
	setBuild(&order, assignment)
	if spec, member := assignment.Spec, assignment.Member; spec.Pool != "" {
		order.Env, order.Mask = slices.Concat(order.Env, member.Variables(spec.Pool, spec.Runner)), slices.Concat(order.Mask, member.Secrets())
	}
	return order
}

func (s *supervision) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// carryOut starts the attempt and waits for it. It returns how to end the
// attempt if that has reported no end of its own.
func (s *supervision) carryOut(ctx context.Context) cause {
	changed, unwatch := s.Store.Watch(store.RunTopic(s.assignment.Run))
	defer unwatch()
	err := s.Store.Patiently(ctx, func() error { return s.start(ctx) })
	for err == nil {
		var status runner.Status
		if status, err = s.runner.Poll(ctx, s.launch); err != nil {
			break
		}
		if status.Stage == runner.Ended || status.Stage == runner.Unknown {
			return lost(cmp.Or(status.Reason, "the attempt ended without a result"))
		}
		var hold store.Hold
		if hold, err = s.hold(ctx); hold.Lost || hold.Finished || hold.Dropped {
			return interrupted("the run is no longer wanted")
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-changed:
		case <-s.woken:
		case <-time.After(s.Worker.term / heartbeatsPerTerm):
		}
	}
	if ctx.Err() != nil {
		return interrupted("bisectd was stopped")
	}
	return lost(err.Error())
}

func (s *supervision) start(ctx context.Context) (err error) {
	if s.launch.Mirror, s.launch.Recipe, err = source(ctx, s.Store, s.Mirrors, s.assignment); err != nil {
		return err
	}
	if policy := s.launch.Confinement; policy != nil {
		keys, err := s.Store.DeployKeys(ctx)
		if err != nil {
			return err
		}
		s.launch.Confinement = policy.Hiding(append(keys, s.assignment.Spec.DeployKey))
	}
	return s.runner.Start(ctx, s.launch)
}

func (s *supervision) hold(ctx context.Context) (hold store.Hold, err error) {
	err = s.Store.Patiently(ctx, func() (err error) {
		hold, err = s.Store.CheckLease(ctx, s.assignment.Lease)
		return err
	})
	if err == nil && !hold.Finished {
		s.tellIfOverdue(ctx, hold.Phase, time.Now())
	}
	return hold, err
}

// cause is why an attempt ends without having reported its own end.
type cause struct {
	reason      string
	interrupted bool
	// outOfMemory says that its whole pod was killed for memory.
	outOfMemory bool
}

func lost(reason string) cause        { return cause{reason: reason} }
func interrupted(reason string) cause { return cause{reason: reason, interrupted: true} }

// end ends the attempt unless it has ended, or has another holder.
func (s *supervision) end(ctx context.Context, why cause) error {
	ctx, done := lingering(ctx)
	defer done()
	hold, err := s.hold(ctx)
	switch {
	case err != nil || hold.Lost || hold.Finished:
	case hold.Measured:
		err = s.recorder.finishMeasured(ctx, why.reason)
	case why.interrupted:
		err = s.recorder.end(ctx, store.End{Ending: record.Interrupted, Detail: why.reason, Retry: true})
	case why.outOfMemory && (hold.Phase == attempt.Build || hold.Phase == attempt.Command):
		killed := attempt.PhaseResult{Phase: hold.Phase, Started: hold.Heard, ExitCode: 137, Signal: "SIGKILL", OutOfMemory: true}
		err = s.recorder.Finish(ctx, attempt.Result{Phases: []attempt.PhaseResult{killed}, Warnings: []string{why.reason}}, nil)
	default:
		err = s.recorder.Finish(ctx, attempt.Result{Fault: why.reason}, nil)
	}
	if errors.Is(err, store.ErrLeaseLost) {
		return nil
	}
	return err
}

// release gives up the lease of an attempt that has ended, and with it that of
// its member. Stuck, if set, is why the runner could not remove it.
func (s *supervision) release(ctx context.Context, stuck error) error {
	ctx, done := lingering(ctx)
	defer done()
	a := s.assignment
	return s.Store.Patiently(ctx, func() error {
		if a.Spec.Pool == "" {
			return s.Store.Release(ctx, a.Lease)
		}
		hold, err := s.Store.CheckLease(ctx, a.Lease)
		if err != nil {
			return err
		}
		attempts, err := s.Store.Attempts(ctx, a.Run)
		if err != nil {
			return err
		}
		var leftovers store.Leftovers
		switch ended := attempts[a.Number-1]; {
		case stuck != nil:
			leftovers = store.Leftovers{Reason: fmt.Sprintf("run %d could not be removed: %v", a.Run, stuck), Certain: true}
		case a.Spec.Runner == job.Local:
			leftovers = leftoversOf(a, ended, ended.Host == s.Worker.Host)
		case !hold.Heard.IsZero():
			leftovers = leftoversOf(a, ended, hold.LeaveReason != "")
		}
		return s.Store.ReleaseMember(ctx, a, leftovers)
	})
}

// retryDelay grows with each fault of a run. A hiccup on this machine passes
// sooner than one on a cluster.
func retryDelay(spec job.Spec, faults int) time.Duration {
	delay, longest := 100*time.Millisecond, 30*time.Second
	if spec.Runner.Remote() {
		delay, longest = 2*time.Second, 10*time.Minute
	}
	return min(delay<<min(faults, 16), longest)
}
