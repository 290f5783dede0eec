package format

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"testing"
	"time"
)

// BenchmarkParse100MB reports the most memory that the process held while it read each file.
func BenchmarkParse100MB(b *testing.B) {
	const size = 100e6
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(FileMemory))
	for _, f := range []struct {
		name, head, item, tail string
		// names is how many different items there are.
		names int
	}{
		{"go-bench", "pkg: example.com/a\n", "BenchmarkGet/size=%d-8 \t 1000000\t %d.5 ns/op\t 16 B/op\t 1 allocs/op\n", "", 100_000},
		{"go-test-json", "", `{"Time":"2025-03-01T02:00:00.000000Z","Action":"pass","Package":"example.com/a","Test":"TestGet/%d","Elapsed":0.%d}` + "\n", "", 1e9},
		{"junit", "<testsuite>\n", `<testcase classname="com.example.store.CacheTest" name="readsWhatWasWritten[%d]" time="0.%d"></testcase>` + "\n", "</testsuite>", 1e9},
		{"k8s", `{"dataItems":[`, `{"data":{"Perc50":1.234567,"Perc90":2.345678,"Perc99":3.456789},"unit":"ms","labels":{"Count":"1","Resource":"pods-%d","Verb":"GET","SlowCount":"%d"}},`, "]}", 300_000},
		{"hyperfine", `{"results":[{"command":"a","times":[`, "0.%d%d12345,\n", "1]}]}", 1e9},
		{"prometheus", "# TYPE wait_seconds gauge\n", `wait_seconds{instance="10.0.0.1:9100",job="node",path="/api/v1/items/%d",method="GET",code="200"} 0.%d` + "\n", "", 1e9},
		{"tap", "TAP version 14\n", "ok - the cache reads what was written, case %d\n  ---\n  duration_ms: 0.%d\n  type: 'test'\n  location: 'a.js:1:1'\n  ...\n", "", 1e9},
		{"perf-stat", "", "%d,,instructions:u,1067%03d,100.00,1.55,insn per cycle\n", "", 1000},
		{"csv", "a,b\n", "%d.25,%d.5\n", "", 1000},
		{"lines", "", "latency %d: %d.5 ms\n", "", 1000},
	} {
		b.Run(f.name, func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), "results"))
			if err != nil {
				b.Fatal(err)
			}
			defer file.Close()
			w := bufio.NewWriter(file)
			fmt.Fprint(w, f.head)
			for i, written := 0, 0; written < size; i++ {
				n, _ := fmt.Fprintf(w, f.item, i%f.names, i%997)
				written += n
			}
			fmt.Fprint(w, f.tail)
			if err := w.Flush(); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(size)
			peak, before := watchMemory(), cpuTime(b)
			for b.Loop() {
				if _, err := Parse(io.NewSectionReader(file, 0, 2*size)); err != nil {
					b.Error(err)
				}
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(peak(), "peak-MB")
		})
	}
}

func BenchmarkOutput(b *testing.B) {
	for _, f := range [][2]string{
		{"log", "2025/03/01 02:00:00 INFO server.go:120: accepted a connection from 10.0.0.7:51234 for /api/v1/items\n"},
		{"log-with-results", strings.Repeat("2025/03/01 02:00:00 INFO server.go:120: accepted a connection from 10.0.0.7:51234 for /api/v1/items\nflushed the cache of shard 7 to disk\n", 5) + "latency: 2.63 ms\n"},
		{"lines", "latency: 2.63 ms\n"},
		{"json-log", `{"time":"2025-03-01T02:00:00Z","level":"INFO","msg":"accepted a connection","peer":"10.0.0.7:51234"}` + "\n"},
		{"short-lines", "y\n"},
		{"one-line", "x"},
	} {
		b.Run(f[0], func(b *testing.B) {
			chunk := []byte(strings.Repeat(f[1], 1<<20/len(f[1])))
			o := NewOutput(nil)
			b.SetBytes(int64(len(chunk)))
			peak, before := watchMemory(), cpuTime(b)
			for b.Loop() {
				if _, err := o.Write(chunk); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(peak(), "peak-MB")
		})
	}
}

// BenchmarkShortOutput is what reading costs a run that prints a few lines.
func BenchmarkShortOutput(b *testing.B) {
	for b.Loop() {
		if _, err := outputOf(nil, logLines+"latency: 2.63 s\n"); err != nil {
			b.Fatal(err)
		}
	}
}

// cpuTime is the process's own, which other work on the machine changes little.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// watchMemory samples what the runtime holds of the system's memory. The function it returns stops it, and gives the most.
func watchMemory() func() float64 {
	runtime.GC()
	debug.FreeOSMemory()
	stop, result := make(chan struct{}), make(chan float64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		var peak uint64
		for tick := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-tick:
			case <-stop:
				result <- float64(peak) / 1e6
				return
			}
		}
	}()
	return func() float64 {
		close(stop)
		return <-result
	}
}
