package series_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// history returns a table with a row of steady metrics for each commit.
func history(commits []string, metrics int) string {
	var table strings.Builder
	table.WriteString("commit")
	for i := range metrics {
		fmt.Fprintf(&table, ",metric_%d (s)", i)
	}
	r := rand.New(rand.NewPCG(1, 2))
	for _, commit := range commits {
		table.WriteString("\n" + commit)
		for range metrics {
			fmt.Fprintf(&table, ",%.4f", 2.5+0.075*r.NormFloat64())
		}
	}
	return table.String()
}

func result(r *rand.Rand, metrics int) string {
	var file strings.Builder
	for i := range metrics {
		fmt.Fprintf(&file, "metric_%d: %.4f s\n", i, 2.5+0.075*r.NormFloat64())
	}
	return file.String()
}

// BenchmarkImport imports 500 runs of 1,000 metrics over HTTP, with their reading.
func BenchmarkImport(b *testing.B) {
	const runs, metrics = 500, 1000
	p := idle(b, nil)
	for b.Loop() {
		b.StopTimer()
		table := history(p.repo.Line(runs, nil), metrics)
		b.StartTimer()
		p.load(table)
	}
	b.ReportMetric(float64(b.N*runs*metrics)/b.Elapsed().Seconds(), "points/s")
}

// BenchmarkPush pushes 1,000 metrics over HTTP onto a short and a long history,
// alone and with the review of all of them that follows.
func BenchmarkPush(b *testing.B) {
	const metrics = 1000
	for _, runs := range []int{200, 2000} {
		p, r := idle(b, nil), rand.New(rand.NewPCG(3, 4))
		commits := p.repo.Line(runs+1000, nil)
		p.load(history(commits[:runs], metrics))
		p.tend()
		next := runs
		for _, reviewed := range []bool{true, false} {
			b.Run(fmt.Sprintf("history=%d/reviewed=%v", runs, reviewed), func(b *testing.B) {
				for b.Loop() {
					p.push(commits[min(next, len(commits)-1)], fmt.Sprint("run=", next), result(r, metrics))
					if next++; reviewed {
						p.tend()
					}
				}
				b.ReportMetric(float64(b.N*metrics)/b.Elapsed().Seconds(), "points/s")
			})
		}
	}
}
