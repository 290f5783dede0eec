package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"

	"bisectd/internal/api"
	"bisectd/internal/api/client"
	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/store/postgres"
)

const (
	loadBisections = 200
	loadCommits    = 64
	loadSlots      = 2
	readEvery      = 50 * time.Millisecond
	idleFor        = 30 * time.Second
	// loadCommand writes its run to a ledger. It reports about 1 MB, and 1.3 MB from its bisection's culprit on.
	// Runs that measured time would take the machine one by one.
	loadCommand = `echo $BISECTD_RUN >>"$LEDGER"; level=1000; test -e "from/$CULPRIT" && level=1300; echo "size: $((level + BISECTD_SEED % 60)) kB"`
)

// BenchmarkLoad runs 200 bisections at once on two servers and a durable
// Postgres. One server is killed for good, and then Postgres is restarted.
// It fails if a run is lost or counted twice.
//
//	go test ./cmd/bisectd -run '^$' -bench Load -benchtime 1x -timeout 30m
func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		l := newLoad(b)
		began := time.Now()
		l.submit()
		reading, stop := context.WithCancel(b.Context())
		var busy []time.Duration
		var reader sync.WaitGroup
		reader.Go(func() { busy = l.read(reading, 0) })

		l.await(`SELECT count(*) >= 5 * $1 FROM runs WHERE state = 'done'`, loadBisections)
		peak := l.peakMegabytes(l.victim)
		l.victim.kill()
		l.await(`SELECT count(*) >= 8 * $1 FROM runs WHERE state = 'done'`, loadBisections)
		l.restartPostgres()
		l.await(`SELECT count(*) = $1 FROM inquiries WHERE finished_at IS NOT NULL`, loadBisections)
		stop()
		reader.Wait()

		took, all, database := time.Since(began), l.allCPU(), l.earlierCPU+l.postgresCPU()
		runs := l.audit()
		b.ReportMetric(float64(runs), "runs")
		b.ReportMetric(milliseconds(took)/float64(runs), "wall-ms/run")
		b.ReportMetric(milliseconds(all)/float64(runs), "cpu-ms/run")
		b.ReportMetric(milliseconds(database)/float64(runs), "postgres-cpu-ms/run")
		b.ReportMetric(float64(len(busy))/float64(runs), "busy-reads/run")
		b.ReportMetric(percentile(busy, 50), "busy-read-p50-ms")
		b.ReportMetric(percentile(busy, 99), "busy-read-p99-ms")
		b.ReportMetric(max(peak, l.peakMegabytes(l.survivor)), "peak-MB")
		l.reportReads("1x")
		l.multiplyHistory(10)
		l.reportReads("10x")
		l.reportIdle()
	}
}

type load struct {
	*testing.B
	folder           string
	database         *postgres.Server
	victim, survivor *served
	commits          []string
	// culprits holds each bisection's planted commit, by its id.
	culprits map[int64]string
	// earlierCPU is what Postgres used before its restart.
	earlierCPU time.Duration
}

func (l *load) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func newLoad(b *testing.B) *load {
	l := &load{B: b, folder: b.TempDir(), culprits: map[int64]string{}}
	l.startPostgres()
	b.Cleanup(func() { _ = l.database.Close() })
	start := func(name string) *served {
		return startServe(b, nil, "--database-url", l.database.URL(), "--data-dir", filepath.Join(l.folder, name), "--slots", fmt.Sprint(loadSlots))
	}
	l.victim, l.survivor = start("victim"), start("survivor")
	repo := gittest.New(b)
	l.commits = repo.Line(loadCommits+1, func(i int) gittest.Files { return gittest.Files{fmt.Sprint("from/", i): "x"} })
	keys := job.Overrides{}
	keys.Set("repo", repo.Dir)
	keys.Set("command", []string{"sh", "-c", loadCommand})
	keys.Set("metric", "size")
	_, err := l.survivor.client.SaveJob(b.Context(), api.JobEdit{Name: "load", Keys: keys})
	l.must(err)
	return l
}

func (l *load) startPostgres() {
	var err error
	l.database, err = postgres.Open(context.Background(), postgres.Options{DataDir: filepath.Join(l.folder, "database")})
	l.must(err)
}

func (l *load) restartPostgres() {
	l.earlierCPU = l.postgresCPU()
	l.must(l.database.Close())
	time.Sleep(2 * time.Second)
	l.startPostgres()
}

// submit starts every bisection paused, so that all are open before one can end.
func (l *load) submit() {
	ctx := l.Context()
	for i := range loadBisections {
		c, culprit := []*served{l.victim, l.survivor}[i%2].client, 2+i%(loadCommits-2)
		keys := job.Overrides{}
		keys.Set("env", []string{"LEDGER=" + filepath.Join(l.folder, "ledger"), fmt.Sprint("CULPRIT=", culprit), fmt.Sprint("APART=", i)})
		inquiry, err := c.Submit(ctx, api.Request{Kind: record.Bisection, Job: "load", Keys: keys, Good: l.commits[0], Bad: l.commits[loadCommits]})
		l.must(err)
		l.must(c.Steer(ctx, inquiry.ID, record.Pause, api.Steering{}))
		l.culprits[inquiry.ID] = l.commits[culprit]
	}
	for id := range l.culprits {
		l.must(l.survivor.client.Steer(ctx, id, record.Resume, api.Steering{}))
	}
}

func (l *load) connect() *pgx.Conn {
	conn, err := pgx.Connect(l.Context(), l.database.URL())
	l.must(err)
	return conn
}

func (l *load) await(query string, args ...any) {
	conn := l.connect()
	defer conn.Close(l.Context())
	for holds := false; !holds; time.Sleep(250 * time.Millisecond) {
		l.must(conn.QueryRow(l.Context(), query, args...).Scan(&holds))
	}
}

// read asks in turn for a bisection, its runs, its report and a page of 50, and
// returns how long each answer took. It makes count requests, or with 0 goes on until ctx ends.
func (l *load) read(ctx context.Context, count int) (took []time.Duration) {
	for i := 0; ctx.Err() == nil && (count == 0 || i < count); i++ {
		one := fmt.Sprint("/bisections/", 1+rand.IntN(loadBisections))
		request := []client.Request{{Path: one}, {Path: one + "/runs"}, {Path: one + "/report"}, {Path: "/bisections", Query: url.Values{"job": {"load"}}}}[i%4]
		request.Method = http.MethodGet
		began := time.Now()
		_, err := l.survivor.client.Read(ctx, request)
		if err == nil {
			took = append(took, time.Since(began))
		} else if !errors.Is(err, client.ErrAway) && ctx.Err() == nil {
			l.Errorf("GET %s: %v", request.Path, err)
		}
		if count == 0 {
			time.Sleep(readEvery)
		}
	}
	return took
}

func (l *load) reportReads(history string) {
	const requests = 1000
	conn := l.connect()
	defer conn.Close(l.Context())
	// Otherwise Postgres tidies up after the last writes while the reads are measured.
	_, err := conn.Exec(l.Context(), `VACUUM ANALYZE`)
	l.must(err)
	before := l.allCPU()
	took := l.read(l.Context(), requests)
	l.ReportMetric(milliseconds(l.allCPU()-before)/requests, history+"-read-cpu-ms")
	l.ReportMetric(percentile(took, 99), history+"-read-p99-ms")
}

func (l *load) reportIdle() {
	time.Sleep(idleFor) // The last sweep of the checkouts comes meanwhile.
	before := l.ownCPU()
	time.Sleep(idleFor)
	l.ReportMetric(100*float64(l.ownCPU()-before)/float64(idleFor), "idle-cpu-%")
}

// audit checks the results against the ledger, and returns the number of runs.
func (l *load) audit() (runs int) {
	ledger, err := os.ReadFile(filepath.Join(l.folder, "ledger"))
	l.must(err)
	executions, repeated, right := map[string]int{}, 0, 0
	for run := range strings.FieldsSeq(string(ledger)) {
		executions[run]++
	}
	for id, culprit := range l.culprits {
		result, err := l.survivor.client.Result(l.Context(), id)
		l.must(err)
		made, err := allRuns(l.Context(), &remoteBackend{Client: l.survivor.client}, id, "")
		l.must(err)
		made = slices.DeleteFunc(made, func(r api.Run) bool { return r.Outcome == "" })
		if b := result.Bisection; b.State != "found" || b.Runs != len(made) {
			l.Fatalf("bisection %d is %s, and counts %d of its %d runs: %s", id, b.State, b.Runs, len(made), b.Answer)
		}
		if slices.Equal(result.Bisection.Culprits[0].Suspects, []string{culprit}) {
			right++
		}
		for _, run := range made {
			if executions[fmt.Sprint(run.ID)] == 0 {
				l.Errorf("run %d counts, and was never executed", run.ID)
			}
			repeated += executions[fmt.Sprint(run.ID)] - 1
			delete(executions, fmt.Sprint(run.ID))
		}
		runs += len(made)
	}
	if len(executions) > 0 || repeated > loadSlots {
		l.Errorf("%d runs were executed and lost, and %d repeated; only the killed server's %d may be repeated", len(executions), repeated, loadSlots)
	}
	l.ReportMetric(float64(repeated), "repeated")
	l.ReportMetric(float64(right), "right")
	return runs
}

// multiplyHistory copies every inquiry, with all that belongs to it, under new ids.
func (l *load) multiplyHistory(times int) {
	conn := l.connect()
	defer conn.Close(l.Context())
	const apart = 1_000_000
	for _, table := range [][]string{
		{"conditions", "id"}, {"candidates", "id", "conditions_id"}, {"inquiries", "id", "conditions_id"}, {"histories", "inquiry_id"},
		{"runs", "id", "candidate_id", "inquiry_id"}, {"inquiry_runs", "inquiry_id", "run_id"}, {"attempts", "id", "run_id"},
		{"log_chunks", "attempt_id"}, {"decisions", "id", "inquiry_id"}, {"acts", "id", "inquiry_id"},
	} {
		changes := `'hash', gen_random_uuid(), 'name', gen_random_uuid(), 'idempotency_key', NULL`
		for _, column := range table[1:] {
			changes += fmt.Sprintf(", '%s', t.%[1]s + copy * %d", column, apart)
		}
		var columns string
		l.must(conn.QueryRow(l.Context(), `
			SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
			WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''`, table[0]).Scan(&columns))
		_, err := conn.Exec(l.Context(), fmt.Sprintf(`
			INSERT INTO %[1]s (%[2]s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM (
				SELECT copied.* FROM %[1]s t, generate_series(1, %[3]d) copy, jsonb_populate_record(t, jsonb_build_object(%[4]s)) copied) copies`,
			table[0], columns, times-1, changes))
		l.must(err)
	}
}

func (l *load) stat(pid int) procfs.ProcStat {
	process, err := procfs.NewProc(pid)
	l.must(err)
	stat, err := process.Stat()
	l.must(err)
	return stat
}

// withChildren is the CPU time of a process, and of its children that have ended.
func withChildren(stat procfs.ProcStat) time.Duration {
	const tick = 10 * time.Millisecond
	return time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * tick
}

func (l *load) ownCPU() time.Duration { return withChildren(l.stat(l.survivor.Process.Pid)) }

// allCPU counts both servers with their git and their commands, and Postgres.
func (l *load) allCPU() time.Duration {
	usage := l.victim.ProcessState.SysUsage().(*syscall.Rusage)
	return time.Duration(usage.Utime.Nano()+usage.Stime.Nano()) + l.ownCPU() + l.earlierCPU + l.postgresCPU()
}

func (l *load) postgresCPU() (used time.Duration) {
	conn := l.connect()
	defer conn.Close(l.Context())
	postmaster := l.stat(int(conn.PgConn().PID())).PPID
	processes, err := procfs.AllProcs()
	l.must(err)
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && (stat.PID == postmaster || stat.PPID == postmaster) {
			used += withChildren(stat)
		}
	}
	return used
}

func (l *load) peakMegabytes(s *served) float64 {
	process, err := procfs.NewProc(s.Process.Pid)
	l.must(err)
	status, err := process.NewStatus()
	l.must(err)
	return float64(status.VmHWM) / 1e6
}

func percentile(times []time.Duration, percent int) float64 {
	return milliseconds(slices.Sorted(slices.Values(times))[len(times)*percent/100])
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
