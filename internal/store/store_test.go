package store_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/store"
	"bisectd/internal/store/postgres/pgtest"
)

const (
	workerA = "00000000-0000-0000-0000-00000000000a"
	workerB = "00000000-0000-0000-0000-00000000000b"
)

func open(t *testing.T, url string) *store.Store {
	t.Helper()
	db, err := store.Open(t.Context(), store.Options{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// planned adds a served bisection with so many queued runs.
func planned(t *testing.T, db *store.Store, runs int) record.Inquiry {
	t.Helper()
	spec := job.Default()
	id, _, err := db.Submit(t.Context(), store.Submission{Kind: record.Bisection, Spec: spec, Conditions: spec.Conditions("", nil), Served: true})
	check(t, err)
	inquiry, err := db.Inquiry(t.Context(), id)
	check(t, err)
	step := store.Step{State: record.Running}
	for range runs {
		step.Next = append(step.Next, record.CandidateTree{Candidate: stages.Candidate{Commit: "c"}, Tree: "t"})
	}
	check(t, db.SaveStep(t.Context(), inquiry, step))
	return inquiry
}

func claim(t *testing.T, db *store.Store, worker string) store.Assignment {
	t.Helper()
	check(t, db.Heartbeat(t.Context(), worker, "host", time.Hour))
	claimed, ok, err := db.Claim(t.Context(), store.AllServed, worker, "host", true)
	if err != nil || !ok {
		t.Fatalf("claimed nothing: %v", err)
	}
	return claimed
}

func TestOnlyOneDecisionIsMadeOnTheSameEvidence(t *testing.T) {
	db := open(t, pgtest.Database(t))
	asRead := planned(t, db, 1)
	if err := db.SaveStep(t.Context(), asRead, store.Step{State: "found"}); !errors.Is(err, store.ErrStale) {
		t.Errorf("a second decision got %v", err)
	}
}

func TestALateResultFromALostLeaseIsRefused(t *testing.T) {
	ctx, db := t.Context(), open(t, pgtest.Database(t))
	planned(t, db, 1)
	first := claim(t, db, workerA)
	check(t, db.Heartbeat(ctx, workerB, "host", time.Hour))
	if stolen, err := db.Adopt(ctx, store.AllServed, workerB, nil, 0); err != nil || len(stolen) > 0 {
		t.Fatalf("a live lease was taken: %v, %v", stolen, err)
	}
	check(t, db.Heartbeat(ctx, workerA, "host", -time.Second))
	if stolen, err := db.Adopt(ctx, store.AllServed, workerB, nil, time.Hour); err != nil || len(stolen) > 0 {
		t.Fatalf("a lease was taken just after Postgres started: %v, %v", stolen, err)
	}
	adopted, err := db.Adopt(ctx, store.AllServed, workerB, nil, 0)
	if err != nil || len(adopted) != 1 {
		t.Fatalf("adopted %v, %v", adopted, err)
	}
	end := store.End{Ending: record.WithResult, Detail: "NUL \x00 and \xff", Result: attempt.Result{Warnings: []string{"\x00"}}}
	for _, late := range []error{db.Finish(ctx, first, end), db.AppendLog(ctx, first, nil), db.SaveArtifact(ctx, first.Lease, "a", nil)} {
		if !errors.Is(late, store.ErrLeaseLost) {
			t.Errorf("the old holder's write got %v", late)
		}
	}
	check(t, db.Finish(ctx, adopted[0], end))
	if err := db.Finish(ctx, adopted[0], end); !errors.Is(err, store.ErrLeaseLost) {
		t.Errorf("a second result got %v", err)
	}
}

func TestBisectionsShareTheSlots(t *testing.T) {
	db := open(t, pgtest.Database(t))
	greedy, modest := planned(t, db, 8), planned(t, db, 2)
	turns := map[int64]int{}
	for range 4 {
		turns[claim(t, db, workerA).Inquiry]++
	}
	if turns[greedy.ID] != 2 || turns[modest.ID] != 2 {
		t.Errorf("turns: %v", turns)
	}
}

func TestSeveralProcessesMigrateAtOnce(t *testing.T) {
	url := pgtest.Database(t)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			db, err := store.Open(t.Context(), store.Options{URL: url})
			if err != nil {
				t.Error(err)
				return
			}
			db.Close()
		})
	}
	all.Wait()
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	url := pgtest.Database(t)
	open(t, url)
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `INSERT INTO bisectd_migrations (version_id, is_applied) VALUES (9999, true)`)
	check(t, err)
	if _, err := store.Open(t.Context(), store.Options{URL: url}); err == nil || !strings.Contains(err.Error(), "upgrade bisectd") {
		t.Errorf("got %v", err)
	}
}

func TestAResultOutlastsACrashOfPostgres(t *testing.T) {
	ctx, server := t.Context(), pgtest.Dedicated(t)
	db := open(t, server.URL())
	planned(t, db, 1)
	claimed := claim(t, db, workerA)
	server.Crash()

	refused, written := make(chan struct{}), make(chan error)
	once := sync.OnceFunc(func() { close(refused) })
	go func() {
		written <- db.Patiently(ctx, func() error {
			defer once()
			return db.Finish(ctx, claimed, store.End{Ending: record.WithResult})
		})
	}()
	<-refused
	server.Start()
	check(t, <-written)
	var run record.Run
	check(t, db.Patiently(ctx, func() (err error) {
		run, err = db.Run(ctx, claimed.Run)
		return err
	}))
	if run.State != record.RunDone {
		t.Errorf("the run is %s", run.State)
	}
}

func TestAnAbandonedInquiryIsListedAsPaused(t *testing.T) {
	db, spec := open(t, pgtest.Database(t)), job.Default()
	served := planned(t, db, 1)
	id, _, err := db.Submit(t.Context(), store.Submission{Kind: record.Bisection, Spec: spec, Conditions: spec.Conditions("host", nil), Fingerprint: "local"})
	check(t, err)
	abandoned, err := db.Inquiry(t.Context(), id)
	check(t, err)
	check(t, db.SaveStep(t.Context(), abandoned, store.Step{State: record.Running}))
	for state, want := range map[record.State]int64{record.Running: served.ID, record.Paused: id} {
		listed, err := db.ListInquiries(t.Context(), store.InquiryFilter{States: []record.State{state}, Limit: 10})
		if err != nil || len(listed) != 1 || listed[0].ID != want {
			t.Errorf("%d are listed as %s, and it should be %d alone: %v", len(listed), state, want, err)
		}
	}
}
