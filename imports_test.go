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

const (
	mostFolders = 16
	// mostDepth counts the packages in the longest chain of imports.
	mostDepth = 11
)

// base holds what every package may import.
var base = []string{"refusal", "plain", "pause"}

// mayImport says what a package may import besides base and what lies in its own folder. A package
// goes by its nearest entry. A name stands for one package, and with a slash also for those below it.
var mayImport = map[string][]string{
	"refusal": nil, "plain": nil, "pause": nil, "migrations": nil, "stats": nil, "git": nil,

	"measure":     {"stats"},
	"bisect":      {"stats/", "measure"},
	"job":         {"stats", "measure", "git"},
	"detect":      {"stats/", "measure/", "job"},
	"runner":      {"measure/", "git", "job"},
	"record":      {"stats", "measure", "git", "job", "bisect/", "detect/regression", "runner/attempt", "runner/outcome"},
	"store":       {"migrations", "stats", "measure", "git", "job", "bisect/", "detect/regression", "runner/attempt", "runner/outcome", "record"},
	"api":         {"measure", "job", "bisect/", "detect/regression", "runner/attempt", "runner/outcome", "record"},
	"api/client":  {"job", "record", "detect/regression"},
	"api/server":  {"measure/", "git", "job", "detect/regression", "runner/attempt", "runner/outcome", "runner/remote", "record", "service"},
	"render":      {"stats", "measure", "measure/table", "git", "job/", "bisect/", "detect/", "runner/attempt", "runner/outcome", "record", "api"},
	"service":     {"stats/", "measure/", "git", "job/", "bisect/", "detect/", "runner/", "record", "store/", "api", "render/"},
	"web":         {"stats", "measure", "git", "job/", "bisect/", "detect/regression", "runner/attempt", "runner/outcome", "record", "api", "render/", "service"},
	"cmd/bisectd": {"measure/", "git", "job/", "bisect/", "detect/", "runner/attempt", "runner/confine", "runner/machine", "runner/outcome", "runner/remote", "record", "store/postgres", "api/", "render/", "service", "web"},
}

// pure packages do no I/O, read no clock and draw no unseeded random number.
var (
	pure = []string{
		"refusal", "plain", "stats/", "measure", "bisect", "bisect/stages", "bisect/compare", "detect/regression",
		"job/schedule", "job/pins", "runner/outcome", "record", "render",
	}
	impureUse  = regexp.MustCompile(`\b(time\.(Now|Since|Until|Sleep|After)|rand\.(Float|Int|Uint|N\b|Norm|Exp|Perm|Shuffle)\w*|fmt\.Print\w*)\(`)
	impureFrom = regexp.MustCompile(`^(os|net|syscall|log|database|crypto/rand)(/|$)`)
)

// libraryOwners says which packages alone may use a library.
var libraryOwners = map[string][]string{
	"github.com/jackc/pgx":             {"store/"},
	"github.com/go-git/go-git":         {"git"},
	"k8s.io/client-go":                 {"runner/kube"},
	"github.com/danielgtaylor/huma/v2": {"api/server"},
	"github.com/spf13/cobra":           {"cmd/bisectd"},
}

func among(pkg string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return pkg == name || strings.HasSuffix(name, "/") && strings.HasPrefix(pkg+"/", name)
	})
}

type source struct {
	file, pkg string
	text      []byte
	// own holds the project's packages that it imports, and foreign the rest.
	own, foreign []string
}

// sources returns the product's files, for every system, without tests and their helpers.
func sources(t *testing.T) (all []source) {
	err := fs.WalkDir(os.DirFS("."), ".", func(file string, _ fs.DirEntry, err error) error {
		s := source{file: file, pkg: strings.TrimPrefix(path.Dir(file), "internal/")}
		if err != nil || path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go") || strings.HasSuffix(s.pkg, "test") {
			return err
		}
		if s.text, err = os.ReadFile(file); err != nil {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, s.text, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range parsed.Imports {
			if imported, own := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "bisectd/"); own {
				s.own = append(s.own, strings.TrimPrefix(imported, "internal/"))
			} else {
				s.foreign = append(s.foreign, imported)
			}
		}
		all = append(all, s)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestImportsPointDown(t *testing.T) {
	for _, s := range sources(t) {
		entry := s.pkg
		for _, listed := mayImport[entry]; !listed && entry != "."; _, listed = mayImport[entry] {
			entry = path.Dir(entry)
		}
		if entry == "." {
			t.Errorf("%s has no rule; give it one here and in docs/architecture.md", s.pkg)
		}
		folder, _, _ := strings.Cut(s.pkg, "/")
		for _, imported := range s.own {
			if !among(imported, slices.Concat(base, mayImport[entry], []string{folder + "/"})) {
				t.Errorf("%s may not import %s", s.file, imported)
			}
		}
	}
}

func TestPurePackagesStayPure(t *testing.T) {
	for _, s := range slices.DeleteFunc(sources(t), func(s source) bool { return !among(s.pkg, pure) }) {
		if use := impureUse.Find(s.text); use != nil {
			t.Errorf("%s is pure, and calls %s)", s.file, use)
		}
		if at := slices.IndexFunc(s.foreign, impureFrom.MatchString); at >= 0 {
			t.Errorf("%s is pure, and imports %s", s.file, s.foreign[at])
		}
	}
}

func TestLibrariesStayWithTheirOwners(t *testing.T) {
	for _, s := range sources(t) {
		for library, owners := range libraryOwners {
			if !among(s.pkg, owners) && slices.ContainsFunc(s.foreign, func(imported string) bool { return strings.HasPrefix(imported, library) }) {
				t.Errorf("%s imports %s, which belongs to %v", s.file, library, owners)
			}
		}
	}
}

// An Instance shows its parts for the sake of tests.
func TestOnlyTheServiceReachesItsParts(t *testing.T) {
	part := regexp.MustCompile(`\b([iI]nstance|n)\.(Store|Inquiries|Series|Reader)\b`)
	for _, s := range sources(t) {
		if use := part.Find(s.text); use != nil && slices.Contains(s.own, "service") {
			t.Errorf("%s uses %s; call a use case", s.file, use)
		}
	}
}

func TestTheLayoutStaysSmall(t *testing.T) {
	if folders, err := os.ReadDir("internal"); err != nil || len(folders) > mostFolders {
		t.Errorf("internal has %d folders (%v); put the new one below the concept that it belongs to", len(folders), err)
	}
	imports := map[string][]string{}
	for _, s := range sources(t) {
		imports[s.pkg] = append(imports[s.pkg], s.own...)
	}
	chains := map[string][]string{}
	var longest func(pkg string) []string
	longest = func(pkg string) []string {
		if chains[pkg] == nil {
			var below []string
			for _, imported := range imports[pkg] {
				if chain := longest(imported); len(chain) > len(below) {
					below = chain
				}
			}
			chains[pkg] = append([]string{pkg}, below...)
		}
		return chains[pkg]
	}
	if chain := longest("cmd/bisectd"); len(chain) > mostDepth {
		t.Errorf("imports run %d deep: %s", len(chain), strings.Join(chain, " > "))
	}
}
