// Figures plays every simulated scenario and prints the tables of docs/search.md and docs/suites.md.
//
//	go run ./internal/bisect/simulate/figures -trials 200
package main

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

func main() {
	trials := flag.Int("trials", 200, "searches for each scenario; the other confidences get a tenth as many")
	seed := flag.Uint64("seed", 1, "the same seed gives the same figures")
	only := flag.String("only", "", "names of scenarios, separated by commas; default all")
	timed := flag.Bool("timed", false, "print instead the time that is saved where runs say how long they took")
	flag.Parse()
	if *timed {
		printTimed(*seed, max(1, *trials))
		return
	}
	unwanted := func(s simulate.Scenario) bool {
		return *only != "" && !slices.Contains(strings.Split(*only, ","), s.Name)
	}
	alone, suites := slices.DeleteFunc(simulate.Scenarios(), unwanted), slices.DeleteFunc(simulate.Suites(), unwanted)
	scenarios := slices.Concat(alone, suites)

	usual := scoreAll(scenarios, *seed, max(1, *trials), bisect.DefaultConfidence)
	fmt.Println("| Scenario | What happens | Cost | Right | Blamed | Plain bisection |\n|---|---|--:|--:|--:|--:|")
	for i, s := range usual[:len(alone)] {
		fmt.Printf("%s %.0f%% in %.0f |\n", row(alone[i], s), 100*s.Plain.Share(), s.PlainRuns)
	}
	fmt.Println("\n| Scenario | What happens | Cost | Right | Blamed |\n|---|---|--:|--:|--:|")
	for i, s := range usual[len(alone):] {
		fmt.Println(row(suites[i], s))
	}

	fmt.Println("\n| Confidence | Named commits that are guilty | Real regressions that are cleared | Intervals that hold the effect | 80% forecasts that hold |\n|--:|--:|--:|--:|--:|")
	fewer := max(1, *trials/10)
	printCalibration(0.8, scoreAll(scenarios, *seed, fewer, 0.8))
	printCalibration(bisect.DefaultConfidence, usual)
	printCalibration(0.99, scoreAll(scenarios, *seed, fewer, 0.99))
}

func row(scenario simulate.Scenario, s simulate.Score) string {
	return fmt.Sprintf("| `%s` | %s | %.1f | %.0f%% | %.0f%% |", scenario.Name, scenario.About, s.Cost, 100*s.Share(simulate.Right), 100*s.Share(simulate.Blamed))
}

func scoreAll(scenarios []simulate.Scenario, seed uint64, trials int, confidence float64) []simulate.Score {
	scores := make([]simulate.Score, len(scenarios))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range scenarios {
		group.Go(func() error {
			scores[i] = s.Score(seed, trials, confidence)
			return nil
		})
	}
	_ = group.Wait() // No scenario returns an error.
	return scores
}

func printCalibration(confidence float64, scores []simulate.Score) {
	var named, cleared, effects, forecasts simulate.Tally
	for _, s := range scores {
		named.Add(s.Named)
		cleared.Add(s.Cleared)
		effects.Add(s.Effects)
		forecasts.Add(s.Forecasts)
	}
	fmt.Printf("| %v | %.1f%% of %d | %.1f%% of %d | %.1f%% of %d | %.0f%% |\n",
		confidence, 100*named.Share(), named.Of, 100*cleared.Share(), cleared.Of, 100*effects.Share(), effects.Of, 100*forecasts.Share())
}
