package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Sparse says which files of a tree are checked out, by the patterns of git's
// info/sparse-checkout, a line each. Without any, all are.
type Sparse string

// topFiles begins every cone: it takes the files at the top level, and no folder.
const topFiles = "/*\n!/*/\n"

var (
	conePatterns = regexp.MustCompile(`^/\*\n!/\*/\n((/(\\.|[^\\*?[\n])+/|!/(\\.|[^\\*?[\n])+/\*/)\n)*$`)
	asPattern    = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
)

// Cone takes some folders, by their clean paths, and as git does the files that lie directly in those above them.
func Cone(folders []string) Sparse {
	above := map[string]bool{}
	var whole strings.Builder
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if slices.ContainsFunc(folders, func(other string) bool { return strings.HasPrefix(folder, other+"/") }) {
			continue
		}
		fmt.Fprintf(&whole, "/%s/\n", asPattern.Replace(folder))
		for parent := path.Dir(folder); parent != "."; parent = path.Dir(parent) {
			above[parent] = true
		}
	}
	patterns := topFiles
	for _, parent := range slices.Sorted(maps.Keys(above)) {
		patterns += fmt.Sprintf("/%s/\n!/%[1]s/*/\n", asPattern.Replace(parent))
	}
	return Sparse(patterns + whole.String())
}

// With also takes these files.
func (s Sparse) With(files []string) Sparse {
	shows := s.Shows()
	for _, file := range slices.Compact(slices.Sorted(slices.Values(files))) {
		if !shows(file) {
			s = Sparse(fmt.Sprintf("%s\n/%s\n", strings.TrimSuffix(string(s), "\n"), asPattern.Replace(file)))
		}
	}
	return s
}

func (s Sparse) isCone() bool { return conePatterns.MatchString(string(s)) }

// Shows returns a test of whether a file is checked out. As in git, the last pattern that
// matches the file decides, or else the last that matches the nearest folder above it.
func (s Sparse) Shows() func(file string) bool {
	type rule struct {
		glob  string
		takes bool
	}
	var forFiles, forFolders []rule
	for _, line := range slices.Backward(lines(string(s))) {
		line, negated := strings.CutPrefix(strings.TrimRight(line, " \r"), "!")
		glob, folderOnly := strings.CutSuffix(strings.NewReplacer("{", `\{`, "}", `\}`).Replace(line), "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		r := rule{strings.TrimPrefix(glob, "/"), !negated}
		if forFolders = append(forFolders, r); !folderOnly {
			forFiles = append(forFiles, r)
		}
	}
	folders := map[string]bool{".": s == ""}
	var shows func(name string, rules []rule) bool
	shows = func(name string, rules []rule) bool {
		if at := slices.IndexFunc(rules, func(r rule) bool { return doublestar.MatchUnvalidated(r.glob, name) }); at >= 0 {
			return rules[at].takes
		}
		parent := path.Dir(name)
		if _, known := folders[parent]; !known {
			folders[parent] = shows(parent, forFolders)
		}
		return folders[parent]
	}
	return func(file string) bool { return shows(file, forFiles) }
}

// OwnSparse returns the patterns of the user's clone, if that is a sparse checkout.
func (m *Mirror) OwnSparse(ctx context.Context) (Sparse, error) {
	if !m.local() || !isPresent(filepath.Join(m.source.Location, ".git")) {
		return "", nil
	}
	repo := inRepo(m.source.Location)
	if on, _ := repo.run(ctx, "config", "--type=bool", "core.sparseCheckout"); on != "true\n" { // It is mostly unset.
		return "", ctx.Err()
	}
	file, err := repo.run(ctx, "rev-parse", "--path-format=absolute", "--git-path", "info/sparse-checkout")
	if err != nil {
		return "", err
	}
	text, err := os.ReadFile(strings.TrimSuffix(file, "\n"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	var patterns string
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && line[0] != '#' {
			patterns += line + "\n"
		}
	}
	return Sparse(patterns), err
}

// sparseFolder is a git folder that shares all with the mirror but its patterns, as a linked work tree's does.
func (m *Mirror) sparseFolder() string {
	return fmt.Sprintf("bisectd-sparse/%.10x", sha256.Sum256([]byte(m.source.Sparse)))
}

func (m *Mirror) writeSparseFolder() error {
	folder := m.sparseFolder()
	if m.source.Sparse == "" || m.has(filepath.Join(folder, "HEAD")) {
		return nil
	}
	for _, file := range [][2]string{{"info/sparse-checkout", string(m.source.Sparse)}, {"commondir", "../..\n"}, {"HEAD", "ref: refs/heads/main\n"}} {
		if err := m.put(filepath.Join(folder, file[0]), strings.NewReader(file[1])); err != nil {
			return err
		}
	}
	return nil
}

// withSparse makes c obey the mirror's patterns. A file that a run puts where the tree's is left out counts as untracked.
func (m *Mirror) withSparse(c command) command {
	if sparse := m.source.Sparse; sparse != "" {
		c.env = append(c.env, "GIT_DIR="+filepath.Join(m.dir, m.sparseFolder()))
		c.settings = append(c.settings, setting{"core.sparseCheckout", "true"}, setting{"core.sparseCheckoutCone", strconv.FormatBool(sparse.isCone())},
			setting{"index.sparse", "false"}, setting{"sparse.expectFilesOutsideOfPatterns", "true"})
	}
	return c
}
