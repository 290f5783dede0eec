package store_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/store"
	"bisectd/internal/store/postgres/pgtest"
)

// hosts is a database with the servers workerA and workerB.
type hosts struct {
	*testing.T
	db *store.Store
	of map[string]string
}

func newHosts(t *testing.T, hostOfA, hostOfB string) hosts {
	h := hosts{t, open(t, pgtest.Database(t)), map[string]string{workerA: hostOfA, workerB: hostOfB}}
	for worker, host := range h.of {
		check(t, h.db.Heartbeat(t.Context(), worker, host, time.Hour))
		check(t, h.db.SetServing(t.Context(), worker, true))
	}
	return h
}

// queue adds a served inquiry with so many runs of one candidate.
func (h hosts) queue(kind record.Kind, metric string, slots, runs int) int64 {
	spec := job.Default()
	_ = spec.Metric.Set(metric)
	spec.Slots, spec.Command = slots, []string{"printf", "\x00", `\u0000`}
	id, _, err := h.db.Submit(h.Context(), store.Submission{Kind: kind, Spec: spec, Conditions: job.Default().Conditions("", nil), Served: true})
	check(h.T, err)
	inquiry, err := h.db.Inquiry(h.Context(), id)
	check(h.T, err)
	step := store.Step{State: record.Running}
	for range runs {
		step.Next = append(step.Next, record.CandidateTree{Candidate: stages.Candidate{Commit: "c"}, Tree: "t"})
	}
	check(h.T, h.db.SaveStep(h.Context(), inquiry, step))
	return id
}

// expect claims a run, which must be of that inquiry; 0 is none.
func (h hosts) expect(worker string, inquiry int64) store.Assignment {
	h.Helper()
	claimed, _, err := h.db.Claim(h.Context(), store.AllServed, worker, h.of[worker], true)
	if err != nil || claimed.Inquiry != inquiry {
		h.Fatalf("claimed a run of inquiry %d, not %d: %v", claimed.Inquiry, inquiry, err)
	}
	return claimed
}

func (h hosts) end(a store.Assignment, ending record.Ending) {
	check(h.T, h.db.Finish(h.Context(), a, store.End{Ending: ending, Retry: ending != record.WithResult}))
	check(h.T, h.db.Release(h.Context(), a.Lease))
}

func TestWhichRunsHaveAHostToThemselves(t *testing.T) {
	h := newHosts(t, "host", "host")
	for name, c := range map[string]struct {
		kind           record.Kind
		metric         string
		slots          int
		untimed, alone bool
	}{
		"a metric":          {record.Bisection, "latency", 1, false, true},
		"a comparison":      {record.Comparison, "duration", 1, false, true},
		"a nightly":         {record.Measurement, "", 1, false, true},
		"a nightly of size": {record.Measurement, "size", 1, true, true},
		"a size":            {record.Bisection, "size", 1, true, false},
		"a test":            {record.Bisection, "", 1, false, false},
		"slots":             {record.Bisection, "latency", 2, false, false},
	} {
		t.Log(name)
		id := h.queue(c.kind, c.metric, c.slots, 1)
		if c.untimed {
			check(t, h.db.MarkUntimed(t.Context(), id))
		}
		first, other := h.expect(workerA, id), h.queue(record.Bisection, "", 1, 1)
		if c.alone {
			h.expect(workerB, 0)
			h.end(first, record.WithResult)
		}
		h.end(h.expect(workerB, other), record.WithResult)
		if !c.alone {
			h.end(first, record.WithResult)
		}
	}
}

func TestTimedAndOtherRunsTakeTurns(t *testing.T) {
	h := newHosts(t, "host", "host")
	busy := h.expect(workerA, h.queue(record.Bisection, "", 1, 1))
	timed, test, last := h.queue(record.Bisection, "duration", 1, 1), h.queue(record.Bisection, "", 1, 1), h.queue(record.Bisection, "duration", 1, 1)
	for _, next := range []int64{timed, test, last} {
		h.expect(workerB, 0)
		h.end(busy, record.WithResult)
		busy = h.expect(workerB, next)
	}
	// A process that has died holds up nobody.
	check(t, h.db.Retire(t.Context(), []string{workerB}))
	h.expect(workerA, h.queue(record.Bisection, "duration", 1, 1))
}

func TestClaimsAtOnceStartOneTimedRun(t *testing.T) {
	h := newHosts(t, "host", "host")
	var started atomic.Int32
	for range 8 {
		h.queue(record.Bisection, "duration", 1, 1)
	}
	var claims sync.WaitGroup
	for range 8 {
		claims.Go(func() {
			if _, ok, _ := h.db.Claim(t.Context(), store.AllServed, workerA, "host", true); ok {
				started.Add(1)
			}
		})
	}
	if claims.Wait(); started.Load() != 1 {
		t.Errorf("%d started", started.Load())
	}
}

func TestHostsAreChosenAsMembersAre(t *testing.T) {
	h := newHosts(t, "one", "two")
	first, second := h.queue(record.Bisection, "duration", 1, 1), h.queue(record.Bisection, "duration", 1, 1)
	onOne, onTwo := h.expect(workerA, first), h.expect(workerB, second)
	h.end(onTwo, record.WithResult)

	h.end(onOne, record.WithFault)
	h.expect(workerA, 0)
	h.end(h.expect(workerB, first), record.WithFault)
	h.end(h.expect(workerA, first), record.WithResult)

	repeated := h.queue(record.Bisection, "duration", 1, 2)
	queued := time.Now()
	h.end(h.expect(workerA, repeated), record.WithResult)
	// The other host is awaited only for a moment.
	if _, ok, err := h.db.Claim(t.Context(), store.AllServed, workerA, "one", true); err != nil || ok && time.Since(queued) < time.Second {
		t.Errorf("one host made both runs of a candidate while the other was idle: %v", err)
	}
}
