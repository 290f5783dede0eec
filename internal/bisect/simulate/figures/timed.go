package main

import (
	"fmt"

	"bisectd/internal/bisect/simulate"
)

func printTimed(seed uint64, trials int) {
	fmt.Println("| What happens | Seconds | Runs | Right |\n|---|--:|--:|--:|")
	for _, scenario := range simulate.TimedScenarios() {
		blind, told := scenario.Score(seed, trials, false), scenario.Score(seed, trials, true)
		fmt.Printf("| %s | %.0f → %.0f | %.1f → %.1f | %.1f%% → %.1f%% |\n", scenario.About,
			blind.Seconds, told.Seconds, blind.Runs, told.Runs, 100*blind.Right.Share(), 100*told.Right.Share())
	}
}
