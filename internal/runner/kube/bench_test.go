package kube_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"bisectd/internal/api/server/servertest"
	"bisectd/internal/record"
	"bisectd/internal/runner/remote"
	"bisectd/internal/service/inquiries"
)

// measure asks for some runs of one commit, and returns a function that waits until they have all passed.
func (b *bed) measure(commit string, runs int) (wait func()) {
	ctx, node := context.Background(), b.server.Instance
	asked, err := node.Inquiries.Submit(ctx, inquiries.Request{Kind: record.Measurement, Job: "job", Commits: slices.Repeat([]string{commit}, runs)})
	check(b, err)
	return func() {
		servertest.Eventually(b, "the runs to end", func() bool {
			inquiry, err := node.Store.Inquiry(ctx, asked.ID)
			return err == nil && inquiry.State == record.Measured
		})
		made, err := node.Store.Evidence(ctx, asked.ID)
		if err != nil || len(made) != runs || slices.ContainsFunc(made, func(r record.Run) bool { return r.Attempts != 1 || r.Reading.Outcome != "pass" }) {
			b.Fatalf("of %d runs, some took a second attempt or did not pass: %v", len(made), err)
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// idlePod speaks to bisectd as `bisectd exec` does, but starts no process.
func idlePod(running *atomic.Int64, finish <-chan struct{}) func(context.Context, remote.Options) error {
	return func(ctx context.Context, options remote.Options) error {
		token := rand.Text()
		var grant remote.Grant
		post := func(path, body string) error {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, options.URL+remote.Prefix+path, strings.NewReader(body))
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if path == "redeem" {
				return json.NewDecoder(response.Body).Decode(&grant)
			}
			return nil
		}
		err := post("redeem", fmt.Sprintf(`{"ticket": %q, "token": %q}`, options.Ticket, token))
		for running.Add(1); err == nil; err = post("heartbeat", "") {
			select {
			case <-finish:
				return post("finish", `{"result": {"phases": [{"phase": "command"}]}}`)
			case <-time.After(grant.Heartbeat):
			}
		}
		return err
	}
}

// Benchmark500InFlight holds 500 runs against the stand-in. Its CPU time and
// memory include the stand-in's and the pods', and leave out Postgres.
func Benchmark500InFlight(b *testing.B) {
	const runs, held = 500, 30 * time.Second
	for b.Loop() {
		bed := newBed(b, standIn(b))
		var running atomic.Int64
		finish := make(chan struct{})
		bed.standIn.Exec = idlePod(&running, finish)
		bed.serve()
		_, commits := bed.server.Plant("job", bed.keys(keys{"slots": runs}))
		requests, began := &bed.standIn.Requests, time.Now()
		requests.Store(0)
		wait := bed.measure(commits[0], runs)
		servertest.Eventually(b, "all to run", func() bool { return running.Load() == runs })
		b.ReportMetric(time.Since(began).Seconds(), "s-to-start")

		before, cpu := requests.Load(), cpuTime()
		time.Sleep(held)
		b.ReportMetric(float64(requests.Load()-before), "API-requests-while-held")
		b.ReportMetric(100*(cpuTime()-cpu).Seconds()/held.Seconds(), "%-CPU-while-held")
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.HeapAlloc+memory.StackInuse)/(1<<20), "MiB-while-held")

		began = time.Now()
		close(finish)
		wait()
		b.ReportMetric(time.Since(began).Seconds(), "s-to-record")
		servertest.Eventually(b, "all to be released", func() bool {
			left, err := bed.server.Instance.Store.Unreleased(b.Context(), 1)
			return err == nil && !left
		})
		b.ReportMetric(float64(requests.Load())/runs, "API-requests/run")
		bed.expectNothingLeft()
	}
}

// BenchmarkClusterOneJob times one run of `true` on a real cluster until its result is known, and kubectl doing the same.
func BenchmarkClusterOneJob(b *testing.B) {
	site := realCluster(b)
	b.Run("bisectd", func(b *testing.B) {
		bed := newBed(b, site)
		bed.serve()
		_, commits := bed.server.Plant("job", bed.keys(keys{"command": []string{"true"}}))
		for b.Loop() {
			bed.measure(commits[0], 1)()
			b.StopTimer()
			bed.expectNothingLeft()
			b.StartTimer()
		}
	})
	b.Run("kubectl", func(b *testing.B) {
		bed := newBed(b, site)
		kubectl := func(args ...string) {
			command := exec.Command("kubectl", append([]string{"--kubeconfig", site.kubeconfig, "--namespace", bed.namespace}, args...)...)
			command.Stderr = os.Stderr
			check(b, command.Run())
		}
		for b.Loop() {
			kubectl("create", "job", "plain", "--image", site.image, "--", "true")
			kubectl("wait", "job/plain", "--for", "condition=complete", "--timeout", "2m")
			b.StopTimer()
			kubectl("delete", "job/plain")
			bed.expectNothingLeft()
			b.StartTimer()
		}
	})
}
