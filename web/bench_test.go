package web

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/record"
	"bisectd/internal/service/inquiries"
)

// cpuTime is the milliseconds of CPU that this process has used. Unlike the
// time on the clock it holds on a busy machine, but it leaves out Postgres.
func cpuTime(b *testing.B) float64 {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
}

// largeBisection is a bisection of 10,000 commits, with two runs at each of 500 of them.
func largeBisection(b *testing.B) (p planted, page string) {
	const commits, runs, culpritAt = 10_000, 1000, 6180
	p = plant(b, start(b, servertest.Options{Idle: true}), "large", commits, culpritAt)
	id, page := p.bisect("large")
	// The first run names the metric, which runs that are added by hand need.
	p.let(b, "ticket")
	working := start(b, servertest.Options{DatabaseURL: p.DatabaseURL})
	servertest.Eventually(b, "the first run", func() bool {
		return servertest.Call[api.Bisection](working, http.MethodGet, page, nil).Runs > 0
	})
	working.Stop()
	for i := range runs {
		at := i / 2 * commits / (runs / 2)
		value := map[bool]float64{false: 100, true: 150}[at >= culpritAt] + float64(i*7%10)
		steering := api.Steering{Commit: p.commits[at], Value: api.Quantity(fmt.Sprint(value, " ms"))}
		check(b, p.Instance.Inquiries.Steer(b.Context(), id, record.AddRun, steering, inquiries.Caller{Name: "the benchmark"}))
	}
	check(b, p.Instance.Inquiries.Advance(b.Context(), id))
	return p, page
}

// BenchmarkLargePage serves the page of a bisection with 10,000 commits and 1,000 runs.
// The weight is what a first visit loads, compressed: the page and every asset.
func BenchmarkLargePage(b *testing.B) {
	p, page := largeBisection(b)
	v := signedIn(b, p.Server, admin)
	drawn := 0
	for _, tested := range pictureOf(b, v.get(page)).Points {
		drawn += len(tested.Runs)
	}
	if drawn < 1000 {
		b.Fatalf("the picture has %d runs", drawn)
	}
	weigh := func(path string) float64 {
		return float64(len(v.expect(v.get(path, "Accept-Encoding", "gzip"), http.StatusOK).Body)) / 1000
	}
	var assets, own float64
	check(b, fs.WalkDir(files, "static", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path.Ext(name) != ".txt" {
			assets += weigh(assetPath(name[len("static/"):]))
		}
		return err
	}))
	began := cpuTime(b)
	for b.Loop() {
		own = weigh(page)
	}
	b.ReportMetric((cpuTime(b)-began)/float64(b.N), "cpu-ms/op")
	b.ReportMetric(own, "page-kB")
	b.ReportMetric(own+assets, "first-visit-kB")
}

// BenchmarkResultOnScreen times a run from when its command may end until
// Chromium has drawn its mark. That includes the teardown, the record and the next decision.
func BenchmarkResultOnScreen(b *testing.B) {
	p := plant(b, start(b, servertest.Options{}), "nightly", 1000, 618)
	id := servertest.Call[api.Bisection](p.Server, http.MethodPost, "/bisections", servertest.Keys{"job": "nightly", "good": p.commits[0], "min_runs": 100}).ID
	window := chromium(b, p.URL)
	window.signIn(admin, fmt.Sprint("/bisections/", id))
	var waits []time.Duration
	for b.Loop() {
		b.StopTimer()
		run := len(waits) + 1
		window.see(fmt.Sprint("#flight-", run), "command")
		b.StartTimer()
		began := time.Now()
		p.let(b, "ticket")
		window.waitFor(`document.querySelector('.plot a[href="/runs/%d"]')`, run)
		waits = append(waits, time.Since(began))
	}
	b.ReportMetric(float64(slices.Max(waits).Milliseconds()), "slowest-ms")
}

// BenchmarkBisectionWithOpenPages times a bisection while pages follow it as their script
// does. Their readers share its cores. Runs that take no time are the worst case.
func BenchmarkBisectionWithOpenPages(b *testing.B) {
	for _, load := range []struct{ seconds, runs int }{{1, 15}, {0, 100}} {
		for _, pages := range []int{0, 200} {
			b.Run(fmt.Sprintf("run=%ds/pages=%d", load.seconds, pages), func(b *testing.B) { bisectWithPages(b, load.seconds, load.runs, pages) })
		}
	}
}

func bisectWithPages(b *testing.B, seconds, budget, pages int) {
	p := plant(b, start(b, servertest.Options{}), "nightly", 1000, 618)
	readers := make([]visitor, pages)
	for i := range readers {
		readers[i] = signedIn(b, p.Server, admin)
	}
	p.let(b, "open")
	keys := servertest.Keys{
		"job": "nightly", "good": p.commits[0], "min_runs": budget, "max_runs": budget, "fresh": true,
		"command": []string{"sh", "-c", fmt.Sprintf("sleep %d\n%s", seconds, gatedBenchmark)},
	}
	var updates atomic.Int64
	runs, began := 0, cpuTime(b)
	for b.Loop() {
		id := servertest.Call[api.Bisection](p.Server, http.MethodPost, "/bisections", keys).ID
		watching, leave := context.WithCancel(b.Context())
		var open sync.WaitGroup
		for _, reader := range readers {
			open.Go(func() { updates.Add(reader.follow(watching, fmt.Sprint("/bisections/", id))) })
		}
		runs += p.Ended(id).Runs
		leave()
		open.Wait()
	}
	b.ReportMetric(float64(b.Elapsed().Milliseconds())/float64(runs), "ms/run")
	b.ReportMetric((cpuTime(b)-began)/float64(runs), "cpu-ms/run")
	b.ReportMetric(float64(updates.Load())/b.Elapsed().Seconds(), "updates/s")
}

// follow asks for a page's changes until ctx ends, and counts them.
func (v visitor) follow(ctx context.Context, page string) (updates int64) {
	for version := ""; ; updates++ {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, v.base+page, nil) // The address is valid.
		request.Header = http.Header{"X-Requested-With": {"fetch"}, "Prefer": {"wait"}, "If-None-Match": {version}, "Accept-Encoding": {"gzip"}}
		response, err := v.client.Do(request)
		if err != nil {
			return updates
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		if version = response.Header.Get("ETag"); response.StatusCode >= http.StatusBadRequest {
			v.t.Errorf("a reader got status %d", response.StatusCode)
			return updates
		}
	}
}
