package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/store"
)

const (
	// termsBeforeEviction is how long a remote attempt keeps its member after its command was interrupted.
	termsBeforeEviction = 20
	// explainedMembers is how many members a reason for waiting names.
	explainedMembers = 3
)

// leaseMembers starts as many runs of these pools as there are members for.
func (d *Dispatcher) leaseMembers(ctx context.Context, pools []string) error {
	for _, pool := range pools {
		for {
			claimed, ok, err := d.Store.ClaimMember(ctx, d.Scope, d.Worker.ID, d.Worker.Host, d.slotFree(), pool)
			if err != nil {
				return err
			}
			if !ok {
				break
			}
			d.launch(ctx, claimed, claimedHere)
		}
	}
	return nil
}

// awaitMembers takes back a pool's lapsed leases, and says why its runs still wait.
func (d *Dispatcher) awaitMembers(ctx context.Context, name string) error {
	term := d.Worker.term
	lapsed, err := d.Store.Evict(ctx, d.Scope, d.Worker.ID, slices.Collect(maps.Keys(d.held)), term, name, termsBeforeEviction*term)
	if err != nil {
		return err
	}
	for _, assignment := range lapsed {
		d.launch(ctx, assignment, evicted)
	}
	pool, err := d.Store.Pool(ctx, name)
	if _, gone := errors.AsType[*refusal.Error](err); gone {
		return d.Store.ExplainQueue(ctx, d.Scope, name, err.Error())
	} else if err != nil || pool.Queued == 0 {
		return err
	}
	return d.Store.ExplainQueue(ctx, d.Scope, name, whyQueued(pool))
}

func whyQueued(pool record.Pool) string {
	var idle []string
	for _, m := range pool.Members {
		if m.State != record.Free && m.State != record.Leased {
			idle = append(idle, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", m.Spec.Name, m.State, cmp.Or(m.Reason, m.Dirty)), ": "))
		}
	}
	reason := "waiting for a member of pool " + pool.Name
	if len(idle) > 0 {
		reason += " (" + strings.Join(idle[:min(len(idle), explainedMembers)], "; ") + ")"
	}
	return reason
}

// leftoversOf says what an attempt that has ended may have left on its member.
// Unwound says that whatever ended it gave the teardown its turn.
func leftoversOf(a store.Assignment, ended record.Attempt, unwound bool) store.Leftovers {
	teardown, tornDown := ended.Result.Ended(attempt.Teardown)
	_, setUp := ended.Result.Ended(attempt.Setup)
	_, ran := ended.Result.Ended(attempt.Command)
	// Only the attempt itself knows its host.
	reported := ended.Result.Host != ""
	switch {
	case teardown.TimedOut:
		return store.Leftovers{Reason: fmt.Sprintf("the teardown of run %d hung", a.Run), Certain: true}
	case tornDown && !teardown.OK():
		return store.Leftovers{Reason: fmt.Sprintf("the teardown of run %d exited %d", a.Run, teardown.ExitCode)}
	case tornDown, reported && (a.Spec.Teardown == "" || !setUp && !ran):
		return store.Leftovers{}
	}
	return store.Leftovers{
		Reason:  fmt.Sprintf("run %d was cut short: %s", a.Run, cmp.Or(ended.Detail, "its teardown was not seen to end")),
		Certain: a.Spec.Teardown != "" && !unwound,
	}
}

// doChores ends the reservations that have lapsed, and starts the clean-ups that are due.
func (d *Dispatcher) doChores(ctx context.Context) error {
	if err := d.Store.EndReservations(ctx); err != nil {
		return err
	}
	for {
		chore, ok, err := d.Store.ClaimCleanUp(ctx, d.Scope, d.Worker.ID, slices.Collect(maps.Keys(d.cleaning)))
		if err != nil || !ok {
			return err
		}
		key := chore.Pool + "/" + chore.Member.Name
		d.cleaning[key] = true
		d.supervisors.Go(func() {
			d.cleanUp(ctx, chore)
			select {
			case d.cleaned <- key:
			case <-ctx.Done():
			}
		})
	}
}

// cleanUp leaves a member dirty if ctx ends, and the next worker starts again.
func (d *Dispatcher) cleanUp(ctx context.Context, chore store.CleanUp) {
	var failure string
	if err := runCleanUp(ctx, chore, d.Environ); ctx.Err() != nil {
		return
	} else if err != nil {
		failure = "its clean-up " + err.Error()
		d.Log.Warn("a member is still dirty", "pool", chore.Pool, "member", chore.Member.Name, "cause", failure)
	}
	delay := min(d.Worker.term<<min(chore.Failures, 8), time.Hour)
	err := d.Store.Patiently(ctx, func() error { return d.Store.FinishCleanUp(ctx, d.Worker.ID, chore, failure, delay) })
	if err != nil && ctx.Err() == nil {
		d.Log.Error("cannot record a clean-up", "pool", chore.Pool, "member", chore.Member.Name, "cause", err)
		pause.For(ctx, delay)
	}
}

// runCleanUp runs it as an attempt's command, for that ends its processes and masks its output.
// It may well restart a member's daemon.
func runCleanUp(ctx context.Context, chore store.CleanUp, environ []string) error {
	dir, err := os.MkdirTemp("", "bisectd-clean-up-")
	if err != nil {
		return fmt.Errorf("could not start: %w", err)
	}
	defer os.RemoveAll(dir)
	order := attempt.Order{
		Command: []string{"/bin/sh", "-c", chore.Spec.CleanUp}, Env: chore.Member.Variables(chore.Pool, job.Local), Mask: chore.Member.Secrets(),
		Timeouts: map[attempt.Phase]time.Duration{attempt.Command: time.Duration(chore.Spec.CleanUpTimeout)},
	}
	var heard lastWords
	if err := executor.Run(ctx, order, executor.Place{Dir: dir, Cache: dir, Scratch: dir, Environ: environ, DaemonsStay: true}, &heard); err != nil {
		return err
	}
	switch command, _ := heard.result.Ended(attempt.Command); {
	case heard.result.Fault != "":
		return fmt.Errorf("could not run: %s", heard.result.Fault)
	case command.TimedOut:
		return fmt.Errorf("took longer than %s", chore.Spec.CleanUpTimeout)
	case !command.OK():
		return errors.New(strings.TrimSuffix(fmt.Sprintf("exited %d: %.300s", command.ExitCode, heard.line), ": "))
	}
	return nil
}

// lastWords is a Reporter that keeps the result and the last line of the log.
type lastWords struct {
	result attempt.Result
	line   string
}

func (*lastWords) Enter(context.Context, attempt.Phase) error     { return nil }
func (*lastWords) Artifact(context.Context, string, []byte) error { return nil }
func (*lastWords) Measured(context.Context, attempt.Result) error { return nil }

func (w *lastWords) Log(_ context.Context, chunks []attempt.Chunk) error {
	for _, chunk := range chunks {
		for line := range strings.Lines(string(chunk.Text)) {
			w.line = cmp.Or(plain.Line(line), w.line)
		}
	}
	return nil
}

func (w *lastWords) Finish(ctx context.Context, result attempt.Result, tail []attempt.Chunk) error {
	w.result = result
	return w.Log(ctx, tail)
}
