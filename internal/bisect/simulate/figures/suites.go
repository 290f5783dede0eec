package main

import (
	"fmt"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/simulate"
)

func printSuites(scenarios []simulate.Scenario, seed uint64, trials int) {
	var named simulate.Tally
	var regressions, cleared int
	fmt.Println("| Scenario | What happens | Cost | Right | Blamed |\n|---|---|--:|--:|--:|")
	for _, scenario := range scenarios {
		var grades [simulate.Open + 1]float64
		var cost float64
		for trial := range trials {
			w := scenario.World(seed, trial)
			o := simulate.Play(w)
			grades[o.Grade] += 100 / float64(trials)
			cost += o.Cost / float64(trials)
			if named.Add(simulate.Tally{Held: len(o.Last.Culprits), Of: len(o.Last.Culprits)}); o.Grade == simulate.Blamed {
				named.Held--
			}
			if len(w.Culprits) > 0 {
				if regressions++; o.Last.State == bisect.NoRegression {
					cleared++
				}
			}
		}
		fmt.Printf("| `%s` | %s | %.1f | %.0f%% | %.0f%% |\n", scenario.Name, scenario.About, cost, grades[simulate.Right], grades[simulate.Blamed])
	}
	fmt.Printf("\nOf %d named commits, %d are innocent. Of %d real regressions, %d are cleared.\n", named.Of, named.Of-named.Held, regressions, cleared)
}
