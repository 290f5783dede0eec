package dispatch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/service"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/store"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type keys = servertest.Keys

// lab is a server with the pool "lab". Commands may keep files in $DIR.
type lab struct {
	*testing.T
	*servertest.Server
	dir     string
	commits []string
}

func newLab(t *testing.T, pool keys, members ...string) *lab {
	t.Parallel()
	l := &lab{T: t, dir: t.TempDir()}
	work := service.Work{Slots: 10, Term: 3 * time.Second, Environ: append(os.Environ(), "DIR="+l.dir)}
	l.Server = servertest.Start(t, servertest.Options{Daemon: service.Daemon{Work: work}})
	pool["members"] = members
	servertest.Call[api.Pool](l.Server, "PUT", "/pools/lab", pool)
	return l
}

func (l *lab) plant(name, script string, further keys) {
	further["pool"], further["command"] = "lab", []string{"sh", "-c", script}
	_, l.commits = l.Plant(name, further)
}

func (l *lab) submit(request inquiries.Request) int64 {
	submitted, err := l.Instance.Inquiries.Submit(l.Context(), request)
	if err != nil {
		l.Fatal(err)
	}
	return submitted.ID
}

func (l *lab) measure(name string, commits ...string) int64 {
	return l.submit(inquiries.Request{Kind: record.Measurement, Job: name, Commits: commits})
}

func (l *lab) bisect(name string) int64 {
	return l.submit(inquiries.Request{Kind: record.Bisection, Job: name, Good: l.commits[0], Bad: l.commits[9]})
}

// runs waits until an inquiry has ended, and returns them.
func (l *lab) runs(id int64) []api.Run {
	servertest.Eventually(l, "the runs to end", func() bool {
		inquiry, err := l.Instance.Store.Inquiry(l.Context(), id)
		return err == nil && !inquiry.State.Open()
	})
	runs, err := l.Instance.Store.Evidence(l.Context(), id)
	if err != nil {
		l.Fatal(err)
	}
	shown := make([]api.Run, len(runs))
	for i, run := range runs {
		shown[i] = servertest.Call[api.RunDetail](l.Server, "GET", fmt.Sprint("/runs/", run.ID), nil).Run
	}
	return shown
}

func (l *lab) pool() api.Pool { return servertest.Call[api.Pool](l.Server, "GET", "/pools/lab", nil) }

func (l *lab) await(member int, state string) (m api.Member) {
	l.Helper()
	servertest.Eventually(l, "a member to be "+state, func() bool {
		m = l.pool().Members[member]
		return m.State == state
	})
	return m
}

func (l *lab) act(member, verb string, body any) {
	servertest.Call[api.Pool](l.Server, "POST", "/pools/lab/members/"+member+"/"+verb, body)
}

func (l *lab) touch(name string) {
	if err := os.WriteFile(filepath.Join(l.dir, name), nil, 0o600); err != nil {
		l.Fatal(err)
	}
}

func (l *lab) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(l.dir, name))
	return string(text)
}

const awaitGate = `until [ -e "$DIR/gate" ]; do sleep 0.05; done`

func TestAMemberHasOneRunAtATime(t *testing.T) {
	l := newLab(t, keys{}, "a", "b")
	l.plant("job", `mkdir "$DIR/$BISECTD_MEMBER" && sleep 0.1 && rmdir "$DIR/$BISECTD_MEMBER"`, keys{"slots": 8})
	for _, run := range l.runs(l.measure("job", l.commits...)) {
		if run.Outcome != "pass" || run.Member == "" {
			t.Errorf("run %d on member %q is a %s", run.ID, run.Member, run.Outcome)
		}
	}
}

func TestEachCommitsRunsAreBalancedAcrossMembers(t *testing.T) {
	l := newLab(t, keys{}, "a", "b")
	l.plant("job", "true", keys{})
	// Taking turns alone would give each commit the same member every time.
	counts := map[string]int{}
	for _, run := range l.runs(l.measure("job", slices.Repeat(l.commits[:2], 6)...)) {
		counts[run.Commit[:7]+" on "+run.Member]++
	}
	for _, count := range counts {
		if count != 3 {
			t.Fatalf("six runs each of two commits went %v", counts)
		}
	}
}

func TestUrgentRunsGetTheMemberNext(t *testing.T) {
	l := newLab(t, keys{}, "a")
	l.act("a", "drain", keys{"reason": "a new disk"})
	for _, name := range []string{"search", "nightly", "urgent"} {
		l.plant(name, `echo `+name+` >>"$DIR/order"`, keys{"max_runs": 1, "priority": map[string]int{"urgent": 5}[name]})
		if name == "nightly" {
			l.measure(name, l.commits[0])
		} else {
			l.bisect(name)
		}
	}
	servertest.Eventually(t, "the reason for waiting", func() bool {
		return l.pool().Queued == 3 && strings.Contains(servertest.Call[api.RunDetail](l.Server, "GET", "/runs/1", nil).Waiting, "a is drained: a new disk")
	})
	if pool := l.pool(); pool.Queue[0].Job != "urgent" || pool.Health != "unavailable" {
		t.Errorf("the pool is %+v", pool)
	}
	metrics := l.Send("", "GET", "/metrics", nil).Body
	for _, want := range []string{`bisectd_pool_queued_runs{pool="lab"} 3`, `bisectd_pool_member_state{member="a",pool="lab",state="drained"} 1`} {
		if !strings.Contains(metrics, want) {
			t.Errorf("the metrics lack %s", want)
		}
	}
	if reply := l.Send(l.Token(api.Operate), "POST", "/api/v1/pools/lab/members/a/release", nil); reply.Status != 403 {
		t.Errorf("an operator's release gave %d", reply.Status)
	}
	l.act("a", "release", nil)
	if l.runs(1); l.read("order") != "urgent\nnightly\nsearch\n" {
		t.Errorf("they ran as %q", l.read("order"))
	}
}

func TestHungTeardownKeepsTheMeasurementAndDirtiesTheMember(t *testing.T) {
	l := newLab(t, keys{"clean_up": `echo $BISECTD_MEMBER >>"$DIR/cleaned"; ` + awaitGate}, "a")
	l.plant("job", "echo latency: 2 s", keys{"metric": "latency", "teardown": awaitGate, "teardown_timeout": "2s"})
	id := l.measure("job", l.commits[0], l.commits[1])
	if m := l.await(0, "cleaning"); m.Reason != "the teardown of run 1 hung" || m.Results != 1 {
		t.Errorf("the member is %+v", m)
	}
	l.touch("gate")
	if runs := l.runs(id); runs[0].Outcome != "pass" || runs[1].Outcome != "pass" || l.read("cleaned") != "a\n" {
		t.Errorf("the runs are %+v, after the clean-ups %q", runs, l.read("cleaned"))
	}
}

func TestWithoutACleanUpAPersonReleasesADirtyMember(t *testing.T) {
	l := newLab(t, keys{}, "a")
	l.plant("job", "true", keys{"teardown": "sleep 600", "teardown_timeout": "100ms"})
	l.runs(l.measure("job", l.commits[0]))
	l.await(0, "dirty")
	l.act("a", "release", nil)
	l.await(0, "free")
}

func TestCleanUpThatKeepsFailingQuarantines(t *testing.T) {
	l := newLab(t, keys{"clean_up": `test -e "$DIR/mended" || { echo namespace is stuck; exit 7; }`, "quarantine_after": 2}, "a")
	l.act("a", "reserve", keys{"for": "100ms"})
	if m := l.await(0, "quarantined"); m.Reason != "its clean-up exited 7: namespace is stuck" {
		t.Errorf("the member is %+v", m)
	}
	l.touch("mended")
	l.act("a", "release", nil)
	l.await(0, "free")
}

func TestBrokenMemberIsQuarantinedAndSkipsNoCommit(t *testing.T) {
	l := newLab(t, keys{"quarantine_after": 2}, "broken", "b")
	l.plant("job", "true", keys{"setup": `test $BISECTD_MEMBER != broken`, "slots": 3, "retries": 1})
	for _, run := range l.runs(l.measure("job", l.commits...)) {
		if run.Outcome != "pass" {
			t.Errorf("run %d is %s: %s", run.ID, run.Outcome, run.Detail)
		}
	}
	if m := l.await(0, "quarantined"); !strings.Contains(m.Reason, "the setup exited 1") {
		t.Errorf("the member is %+v", m)
	}
}

func TestBrokenCommitQuarantinesNobody(t *testing.T) {
	l := newLab(t, keys{"quarantine_after": 1}, "a", "b")
	l.plant("job", "true", keys{"setup": "test ! -e broken"})
	l.runs(l.measure("job", l.commits[0], l.commits[9]))
	if a, b := l.await(0, "free"), l.await(1, "free"); a.Faults == 0 || b.Faults == 0 || a.Faults+b.Faults != 4 {
		t.Errorf("the members are %+v and %+v", a, b)
	}
}

func TestCommitThatFailsWith255QuarantinesNobody(t *testing.T) {
	l := newLab(t, keys{"quarantine_after": 2}, "a")
	// A commit loses one attempt in its first run, and two in each later one.
	l.plant("job", `test -e broken || exit 0; mkdir "$DIR/$BISECTD_RUN" && exit 255
		mkdir "$DIR/$BISECTD_COMMIT" || { mkdir "$DIR/again-$BISECTD_RUN" && exit 255; }; true`, keys{})
	id := l.bisect("job")
	if runs := l.runs(id); !slices.ContainsFunc(runs, func(r api.Run) bool { return r.Retries == 2 && r.Outcome == "failure" && r.FailedAttempt == 1 }) {
		t.Errorf("the runs are %+v", runs)
	}
	if b := servertest.Call[api.Bisection](l.Server, "GET", fmt.Sprint("/bisections/", id), nil); b.State != "found" || b.LostAttempts == 0 {
		t.Errorf("the answer is %q", b.Answer)
	}
	l.await(0, "free")
}

func TestLeaseOfADeadCommandLapses(t *testing.T) {
	l := newLab(t, keys{"clean_up": `echo cleaned >>"$DIR/order"`}, "a")
	l.plant("job", `echo ran >>"$DIR/order"`, keys{})
	ctx, db := l.Context(), l.Instance.Store
	// A command on another machine takes the member, and is then heard from no more.
	const dead = "00000000-0000-0000-0000-000000000001"
	command := &inquiries.Coordinator{Store: db, Mirrors: l.Instance.Inquiries.Mirrors, Log: l.Instance.Log}
	own, err := command.Submit(ctx, inquiries.Request{Kind: record.Measurement, Job: "job", Commits: l.commits[:1]})
	must(t, err)
	must(t, db.Heartbeat(ctx, dead, "elsewhere", time.Hour))
	_, err = db.Hold(ctx, own.ID, dead, nil)
	must(t, err)
	must(t, command.Advance(ctx, own.ID))
	held, _, err := db.ClaimMember(ctx, store.Scope(own.ID), dead, "elsewhere", true, "lab")
	must(t, err)
	if reply := l.Send(servertest.AdminToken, "PUT", "/api/v1/pools/lab", job.Pool{Members: []job.Member{{Name: "b"}}}); reply.Status != 409 {
		t.Errorf("removing a leased member gave %d", reply.Status)
	}
	id := l.measure("job", l.commits[1])
	must(t, db.Heartbeat(ctx, dead, "elsewhere", 0))

	if l.runs(id); l.read("order") != "cleaned\nran\n" {
		t.Errorf("it went %q", l.read("order"))
	}
	if err := db.Finish(ctx, held, store.End{Ending: record.WithResult}); err == nil {
		t.Error("the late result was taken")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
