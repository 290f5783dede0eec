package server_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/service"
	"bisectd/internal/store/postgres/pgtest"
)

// gate holds every run of a job until it is opened.
type gate struct {
	t      *testing.T
	folder string
}

func newGate(t *testing.T) gate { return gate{t, t.TempDir()} }

func (g gate) keys() keys {
	script := `echo $BISECTD_RUN >>"$GATE/started"; until test -e "$GATE/open"; do sleep 0.05; done; touch "$GATE/passed"; test ! -e broken`
	return keys{"env": []string{"GATE=" + g.folder}, "command": []string{"sh", "-c", script}}
}

func (g gate) await(file string) {
	servertest.Eventually(g.t, "a run to have "+file, func() bool {
		_, err := os.Stat(filepath.Join(g.folder, file))
		return err == nil
	})
}

func (g gate) open() {
	if err := os.WriteFile(filepath.Join(g.folder, "open"), nil, 0o600); err != nil {
		g.t.Fatal(err)
	}
}

func (g gate) executions() int {
	started, _ := os.ReadFile(filepath.Join(g.folder, "started"))
	return strings.Count(string(started), "\n")
}

func TestDrainFinishesTheRunAndHandsOver(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := servertest.Start(t, servertest.Options{Daemon: service.Daemon{Drain: time.Hour}})
	_, commits := s.Plant("unit", g.keys())
	bisect(s, "unit", commits[0], nil)
	g.await("started")
	go s.Stop()
	servertest.Eventually(t, "the drain", func() bool { return s.Send("", "GET", "/readyz", nil).Status == 503 })
	if health, read := s.Send("", "GET", "/healthz", nil), s.Send(admin, "GET", "/api/v1/bisections/1", nil); health.Status != 200 || read.Status != 200 {
		t.Errorf("while it drains, health is %d and a read %d", health.Status, read.Status)
	}
	g.open()
	s.Stop()
	if g.executions() != 1 {
		t.Errorf("%d runs started, and only one before the drain", g.executions())
	}
	next := servertest.Start(t, servertest.Options{DatabaseURL: s.DatabaseURL})
	if found := next.Ended(1); found.State != "found" || found.Runs != g.executions() {
		t.Errorf("%s after %d runs and %d executions", found.State, found.Runs, g.executions())
	}
}

func TestRunPastTheDrainTimeIsAttemptedAgain(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	s := servertest.Start(t, servertest.Options{Daemon: service.Daemon{Drain: time.Millisecond}})
	_, commits := s.Plant("unit", g.keys())
	bisect(s, "unit", commits[0], keys{"retries": 0})
	g.await("started")
	s.Stop()
	g.open()
	next := servertest.Start(t, servertest.Options{DatabaseURL: s.DatabaseURL})
	if found := next.Ended(1); found.State != "found" || found.Runs != g.executions()-1 {
		t.Errorf("%s after %d runs and %d executions", found.State, found.Runs, g.executions())
	}
}

func TestOutageIsSaidAndLosesNoResult(t *testing.T) {
	t.Parallel()
	g, database := newGate(t), pgtest.Dedicated(t)
	s := servertest.Start(t, servertest.Options{DatabaseURL: database.URL()})
	_, commits := s.Plant("unit", g.keys())
	bisect(s, "unit", commits[0], nil)
	g.await("started")
	if metrics := s.Send("", "GET", "/metrics", nil).Body; !strings.Contains(metrics, `bisectd_runs_in_flight{state="running"} 1`) || !strings.Contains(metrics, `route="POST /api/v1/bisections",status="201"`) {
		t.Errorf("the metrics are\n%s", metrics)
	}

	database.Stop()
	g.open()
	g.await("passed")
	reply := s.Send(admin, "GET", "/api/v1/bisections/1", nil)
	wantProblem(t, reply, 503, "", "waiting for Postgres")
	wantProblem(t, s.Send("", "GET", "/readyz", nil), 503, "", "waiting for Postgres")
	if reply.Header.Get("Retry-After") == "" || s.Send("", "GET", "/healthz", nil).Status != 200 || !strings.Contains(s.Send("", "GET", "/metrics", nil).Body, "bisectd_database_up 0") {
		t.Error("the outage is not shown as one")
	}

	database.Start()
	servertest.Eventually(t, "readiness", func() bool { return s.Send("", "GET", "/readyz", nil).Status == 200 })
	servertest.Eventually(t, "the end", func() bool {
		return strings.Contains(s.Send(admin, "GET", "/api/v1/bisections/1", nil).Body, `"found"`)
	})
	if found := s.Ended(1); found.Runs != g.executions() {
		t.Errorf("%d runs and %d executions", found.Runs, g.executions())
	}
}

func TestRetentionKeepsEvidenceAndLinkedLogs(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{})
	_, commits := s.Plant("unit", keys{"setup": "echo text >kept", "artifacts": []string{"kept"}})
	found := s.Ended(bisect(s, "unit", commits[0], nil).ID)
	report := s.Send(admin, "GET", "/api/v1/bisections/1/report", nil).Body
	expire := func() (expired map[int64]bool) {
		if err := s.Instance.Expire(t.Context(), 30); err != nil {
			t.Fatal(err)
		}
		expired = map[int64]bool{}
		for _, run := range servertest.Call[api.Page[api.Run]](s, "GET", "/bisections/1/runs", nil).Items {
			log := s.Send(admin, "GET", fmt.Sprintf("/api/v1/runs/%d/log", run.ID), nil).Body
			detail := servertest.Call[api.RunDetail](s, "GET", fmt.Sprint("/runs/", run.ID), nil)
			gone := strings.Contains(log, "removed this log and any artifacts after 30 days")
			if run.Outcome == "" || gone == strings.Contains(log, "testing") || gone != (len(detail.Attempts[0].Artifacts) == 0) {
				t.Errorf("run %+v has the log %s", detail, log)
			}
			if gone {
				expired[run.ID] = true
			}
		}
		return expired
	}
	execSQL(t, s, `UPDATE attempts SET finished_at = now() - interval '31 days'`)
	if expired := expire(); len(expired) > 0 {
		t.Errorf("runs %v expired, though their bisection has only just ended", expired)
	}
	execSQL(t, s, `UPDATE inquiries SET finished_at = now() - interval '31 days'`)
	expired := expire()
	if culprit := found.Culprits[0]; len(expired) == 0 || expired[*culprit.GoodRun] || expired[*culprit.BadRun] {
		t.Errorf("runs %v expired; the conclusion links %d and %d", expired, *culprit.GoodRun, *culprit.BadRun)
	}
	if after := s.Send(admin, "GET", "/api/v1/bisections/1/report", nil).Body; after != report {
		t.Errorf("the report changed to\n%s", after)
	}

	offered := func(more keys) (count int) {
		id := s.Ended(bisect(s, "unit", commits[0], more).ID).ID
		for _, run := range servertest.Call[api.Page[api.Run]](s, "GET", fmt.Sprintf("/bisections/%d/runs", id), nil).Items {
			if expired[run.ID] {
				count++
			}
		}
		return count
	}
	if count := offered(nil); count != len(expired) {
		t.Errorf("%d of %d runs without a log are reused", count, len(expired))
	}
	if count := offered(keys{"failure_pattern": "testing"}); count != 0 {
		t.Errorf("%d runs without a log are judged by a new pattern", count)
	}
}

func TestBisectionsShareTheSlotsOfTwoServers(t *testing.T) {
	t.Parallel()
	g := newGate(t)
	idle := servertest.Start(t, servertest.Options{Idle: true})
	_, commits := idle.Plant("unit", g.keys())
	oneSlot := servertest.Options{DatabaseURL: idle.DatabaseURL, Daemon: service.Daemon{Work: service.Work{Slots: 1}}}
	// Both have planned more runs than there are slots before any can start.
	for range 2 {
		if err := idle.Instance.Inquiries.Advance(t.Context(), bisect(idle, "unit", commits[0], keys{"slots": 4, "fresh": true}).ID); err != nil {
			t.Fatal(err)
		}
	}
	servertest.Start(t, oneSlot)
	g.await("started")
	servertest.Start(t, oneSlot)
	servertest.Eventually(t, "both slots to be taken", func() bool { return g.executions() == 2 })
	for _, b := range servertest.Call[api.Page[api.Bisection]](idle, "GET", "/bisections", nil).Items {
		running := slices.DeleteFunc(slices.Clone(b.InFlight), func(r api.Run) bool { return r.State != "running" })
		if len(b.InFlight) < 2 || len(running) != 1 {
			t.Errorf("bisection %d has %d of its %d runs under way", b.ID, len(running), len(b.InFlight))
		}
	}
	g.open()
	for id := range int64(2) {
		if found := idle.Ended(id + 1); found.State != "found" || *found.Culprits[0].Commit != commits[6] {
			t.Errorf("bisection %d ended as %s: %s", found.ID, found.State, found.Answer)
		}
	}
}

func TestStalledClientHoldsNothingUp(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Options{Idle: true})
	_, commits := s.Plant("unit", nil)
	// There are more of them than the database has connections.
	for range 20 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprintf(conn, "POST /api/v1/bisections HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nIdempotency-Key: k\r\nContent-Length: 100\r\n\r\n{", admin)
	}
	if reply := s.Send(admin, "POST", "/api/v1/bisections", keys{"job": "unit", "good": commits[0]}, "Idempotency-Key", "k"); reply.Status != 201 {
		t.Errorf("got %+v", reply)
	}
}
