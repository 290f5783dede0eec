package git

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"bisectd/internal/refusal"
)

// Carriers returns a commit and then the merges that brought it into newer,
// the innermost first. It is empty if newer does not contain the commit.
func (m *Mirror) Carriers(ctx context.Context, hash, newer string) ([]string, error) {
	if ok, err := m.IsAncestor(ctx, hash, newer); err != nil || !ok {
		return nil, err
	}
	g, err := m.graph(ctx, hash, newer)
	if err != nil {
		return nil, err
	}
	if _, ok := g[hash]; !ok {
		g[hash] = nil
	}
	return g.carriers(newer).of(hash), nil
}

// Touching returns the commits after older, up to newer, that change a path
// which a glob matches, each with the merges that brought it in. Globs are
// those of .gitignore: a folder matches what is below it, and a name without a
// slash matches at any depth.
func (m *Mirror) Touching(ctx context.Context, older, newer string, globs []string) ([]string, error) {
	if err := m.Ensure(ctx, older, newer); err != nil || len(globs) == 0 {
		return nil, err
	}
	patterns, err := pathPatterns(globs)
	if err != nil {
		return nil, err
	}
	g, err := m.graph(ctx, older, newer)
	if err != nil || len(g) == 0 {
		return nil, err
	}
	carriers := g.carriers(newer)
	var hashes []string
	for hash := range g {
		hashes = append(hashes, hash)
	}
	var touching []string
	// For a merge, -c lists only what differs from all its parents.
	err = m.changes(ctx, hashes, []string{"-c"}, nil, func(commit string, change change) {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, change.path) }) {
			if !slices.Contains(touching[max(0, len(touching)-1):], commit) {
				touching = append(touching, commit)
			}
		}
	})
	for _, commit := range touching {
		touching = append(touching, carriers.of(commit)[1:]...)
	}
	slices.Sort(touching)
	return slices.Compact(touching), err
}

func pathPatterns(globs []string) ([]string, error) {
	var patterns []string
	for _, glob := range globs {
		pattern := path.Clean(glob)
		if glob == "" || !doublestar.ValidatePattern(pattern) {
			return nil, refusal.Invalid("path", "%q is not a pattern of paths; give one such as pkg/scheduler or '**/*.go'", glob)
		}
		switch {
		case pattern == "." || pattern == "/":
			pattern = "*"
		case !strings.Contains(strings.TrimSuffix(glob, "/"), "/"):
			pattern = "**/" + pattern
		}
		pattern = strings.TrimPrefix(pattern, "/")
		patterns = append(patterns, pattern, pattern+"/**")
	}
	return patterns, nil
}

// graph holds the parents of some commits.
type graph map[string][]string

// graph returns the commits that newer contains and older does not. Where
// clocks were wrong, it may hold a few that older does contain.
func (m *Mirror) graph(ctx context.Context, older, newer string) (graph, error) {
	g := graph{}
	each := func(record []byte) {
		hashes := strings.Fields(string(record))
		g[hashes[0]] = hashes[1:]
	}
	_, err := m.run(ctx, command{each: each, separator: '\n'}, "rev-list", "--parents", newer, "^"+older, "--")
	return g, err
}

// carriers holds, for each commit, the innermost merge that brought it in, or
// "" for a commit of the first-parent line.
type carriers map[string]string

// carriers takes each line from its oldest commit, so that a commit belongs to
// the first merge that contains it.
func (g graph) carriers(head string) carriers {
	found := carriers{}
	var visit func(tip, merge string)
	visit = func(tip, merge string) {
		var line []string
		for hash := tip; ; hash = g[hash][0] {
			_, seen := found[hash]
			if _, inGraph := g[hash]; seen || !inGraph {
				break
			}
			found[hash] = merge
			line = append(line, hash)
			if len(g[hash]) == 0 {
				break
			}
		}
		for _, hash := range slices.Backward(line) {
			for _, parent := range g[hash][min(1, len(g[hash])):] {
				visit(parent, hash)
			}
		}
	}
	visit(head, "")
	return found
}

// of returns a commit and its merges, the innermost first.
func (c carriers) of(hash string) []string {
	var chain []string
	for ; hash != ""; hash = c[hash] {
		chain = append(chain, hash)
	}
	return chain
}
