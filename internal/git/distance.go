package git

import (
	"context"
	"strings"
)

// Distances counts the files in which each of some trees differs from one. It leaves out those that the mirror lacks.
func (m *Mirror) Distances(ctx context.Context, tree string, others []string) map[string]int {
	var pairs []string
	for _, other := range others {
		pairs = append(pairs, other+" "+tree)
	}
	counts := map[string]int{}
	if len(pairs) == 0 {
		return counts
	}
	// Each pair is printed again before its files. What came before an error still holds.
	out, _ := m.run(ctx, command{stdin: input(pairs)}, "diff-tree", "--stdin", "-r", "--raw", "--no-renames", "--ignore-submodules=none")
	var other string
	for line := range strings.Lines(out) {
		if strings.HasPrefix(line, ":") {
			counts[other]++
		} else {
			other, _, _ = strings.Cut(line, " ")
			counts[other] = 0
		}
	}
	return counts
}
