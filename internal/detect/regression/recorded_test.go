package regression

import (
	"encoding/json"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

var recordings = flag.String("nights", "", "a JSON file with, for each suite's name, a row of its metrics for each steady night")

// BenchmarkRecordedNights plants a step of 15% in one metric of real nights, and counts the suspects where it plants none.
func BenchmarkRecordedNights(b *testing.B) {
	if *recordings == "" {
		b.Skip("it needs -nights FILE")
	}
	text, err := os.ReadFile(*recordings)
	if err != nil {
		b.Fatal(err)
	}
	var suites map[string][][]float64
	if err := json.Unmarshal(text, &suites); err != nil {
		b.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(suites)) {
		for _, order := range []string{"drawn", "recorded"} {
			for _, way := range []string{"alone", "together"} {
				r := replay{suites[name], order == "drawn", way == "alone"}
				b.Run(name+"/"+order+"/"+way, func(b *testing.B) {
					for b.Loop() {
						b.ReportMetric(r.raised(b), "%-raised")
						suspects, confirmed := r.falseSuspects(b)
						b.ReportMetric(suspects, "suspects/1000-nights")
						b.ReportMetric(confirmed, "confirmed/1000-nights")
					}
				})
			}
		}
	}
}

// replay plays a suite's nights, drawn at random or else in their order, in which the first follows the last.
type replay struct {
	rows         [][]float64
	drawn, alone bool
}

const pastNights = 80

// world returns a job with its past, which runs nothing. One metric, unless it is -1, is 15% worse from then on.
func (r replay) world(b *testing.B, seed, nights, stepped int) *world {
	w := newWorld(b, seed)
	w.alone, w.settings.Recheck, w.settings.Bisect = r.alone, false, false
	rows, first := make([][]float64, pastNights+nights), w.r.IntN(len(r.rows))
	for night := range rows {
		if rows[night] = r.rows[(first+night)%len(r.rows)]; r.drawn {
			rows[night] = r.rows[w.r.IntN(len(r.rows))]
		}
	}
	for metric := range r.rows[0] {
		w.add(1, Metric, func(_ *rand.Rand, position int, _ bool) float64 {
			night := position / perNight
			if metric == stepped && night >= pastNights {
				return 1.15 * rows[night][metric]
			}
			return rows[night][metric]
		})
	}
	w.history(pastNights)
	w.nights(pastNights, pastNights+nights-1)
	return w
}

// raised returns the percentage of steps that opened a suspect within three nights, in their metric and at their commits.
func (r replay) raised(b *testing.B) (percent float64) {
	const trials = 1000
	for trial := range trials {
		metric := trial % len(r.rows[0])
		if slices.ContainsFunc(r.world(b, trial, 3, metric).regressions, func(found Regression) bool {
			return found.span().holds(pastNights*perNight) && slices.ContainsFunc(found.Shifts, func(s Shift) bool { return s.Series == int64(metric+1) })
		}) {
			percent += 100.0 / trials
		}
	}
	return percent
}

func (r replay) falseSuspects(b *testing.B) (suspects, confirmed float64) {
	const jobs, nights = 50, 100
	for seed := range jobs {
		w := r.world(b, seed, nights, -1)
		suspects, confirmed = suspects+float64(len(w.regressions)), confirmed+float64(w.raised)
	}
	return 1000 * suspects / (jobs * nights), 1000 * confirmed / (jobs * nights)
}
