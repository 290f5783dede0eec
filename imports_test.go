package bisectd_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers orders the packages. One imports only from the layers before its own.
var layers = [][]string{
	{"plain", "pause", "refusal", "stats", "plot", "migrations", "ci", "keeper"},
	{"bisect", "postgres", "schedule", "confine"},
	{"hunt", "quantity", "advise", "simulate"},
	{"table", "gitrepo", "simulate/report"},
	{"measure"},
	{"attempt", "detect"},
	{"job", "worktree"},
	{"outcome", "jobfile", "regression", "demo", "remote", "runner"},
	{"runner/local", "runner/kube", "runner/webhook"},
	{"api", "store"},
	{"words", "engine", "dispatch"},
	{"view", "terminal", "auth"},
	{"series", "node", "report", "client", "notify"},
	{"server"},
	{"web"},
	{"cmd/bisectd"},
}

// pure packages do no I/O, read no clock and draw no unseeded random number.
var (
	pure       = []string{"stats", "bisect", "hunt", "outcome", "words", "plain", "refusal", "quantity", "regression", "schedule"}
	impureUse  = regexp.MustCompile(`\b(time\.(Now|Since|Until|Sleep|After)|rand\.(Float|Int|Uint|N\b|Norm|Exp|Perm|Shuffle)\w*|fmt\.Print\w*)\(`)
	impureFrom = regexp.MustCompile(`^(os|net|syscall|log|database|crypto/rand|bisectd/internal/(gitrepo|store))(/|$)`)
)

// keepers says which packages alone may use a library.
var keepers = map[string][]string{
	"github.com/jackc/pgx":     {"store", "postgres"},
	"github.com/go-git/go-git": {"gitrepo"},
	"k8s.io/client-go":         {"runner/kube"},
	"github.com/spf13/cobra":   {"cmd/bisectd"},
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, pkg) })
}

func TestImportRules(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, _ fs.DirEntry, err error) error {
		pkg := strings.TrimPrefix(path.Dir(file), "internal/")
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") || strings.HasSuffix(pkg, "test") {
			return err
		}
		source, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		checkFile(t, pkg, file, source)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func checkFile(t *testing.T, pkg, file string, source []byte) {
	parsed, err := parser.ParseFile(token.NewFileSet(), file, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	if layerOf(pkg) < 0 {
		t.Errorf("%s is in no layer; give it one here and in docs/architecture.md", pkg)
		return
	}
	if use := impureUse.Find(source); use != nil && slices.Contains(pure, pkg) {
		t.Errorf("%s is pure, and calls %s)", file, use)
	}
	for _, spec := range parsed.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		if own, ok := strings.CutPrefix(imported, "bisectd/"); ok {
			if layer := layerOf(strings.TrimPrefix(own, "internal/")); layer < 0 || layer >= layerOf(pkg) {
				t.Errorf("%s imports %s, which is not in a lower layer", file, own)
			}
		}
		if slices.Contains(pure, pkg) && impureFrom.MatchString(imported) {
			t.Errorf("%s is pure, and imports %s", file, imported)
		}
		for library, allowed := range keepers {
			if strings.HasPrefix(imported, library) && !slices.Contains(allowed, pkg) {
				t.Errorf("%s imports %s, which belongs to %v", file, imported, allowed)
			}
		}
	}
}
