package isolation

import (
	"cmp"
	"crypto/sha256"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/keeper"
	"bisectd/internal/runner/outside"
)

const (
	// mostTraced bounds the paths that a trace holds, and mostLeftovers those that it reports.
	mostTraced    = 200_000
	mostLeftovers = 200
	// Older files are suspected only if they are few and small: more is an installation, or a download that is dear to repeat.
	mostOlder    = 4
	largestOlder = 16 << 20
)

var (
	kernelPath = regexp.MustCompile(`^/(proc|sys)/`)
	// harmless matches what serves no stale result, and is dear to make again or holds none: the stores of
	// package managers, caches that go by content, bytecode that is checked against its source, and logs.
	harmless = regexp.MustCompile(`/(pkg/mod|pkg/sumdb|go-build|go/telemetry|\.npm|_cacache|pnpm/store|\.cache/(pip|uv|yarn)|\.cargo/(registry|git)|\.gradle|\.m2|\.?s?ccache|__pycache__)(/|$)` +
		`|/[0-9a-f]{1,2}/[0-9a-z]{16,}[^/]*$|(\.log|\.lock|\.pid|\.pyc|[._]history|/trim\.txt)$`)
	sourceFile = regexp.MustCompile(`\.(sh|bash|py|[cm]?js|ts|rb|p[lm]|php|lua|go|rs|[ch]|[ch]pp|cc|java|jar|so)$`)
)

// A trace gathers what one attempt uses outside its checkout.
type trace struct {
	// own holds the runner's folders.
	own []string
	// earlier holds when the job's other attempts ran.
	earlier []span
	// temporary holds the folders whose files may be deleted at any time, and home is HOME.
	temporary []string
	home      string

	mu sync.Mutex
	// byName holds the files as programs name them, and nil for those that do not matter.
	byName map[string]*usedFile
	files  map[string]*usedFile
}

// usedFile is one as it was before its first use.
type usedFile struct {
	before fs.FileInfo
	born   time.Time
	// digest is that of a small file that an earlier run made.
	digest  string
	use     keeper.Use
	inBuild bool
}

func newTrace(own []string, env attempt.Variables, earlier []span) *trace {
	t := &trace{earlier: earlier, home: resolve(env.Get("HOME")), byName: map[string]*usedFile{}, files: map[string]*usedFile{}}
	for _, folder := range own {
		if folder = resolve(folder); folder != "" {
			t.own = append(t.own, folder)
		}
	}
	for _, folder := range []string{"/tmp", "/var/tmp", "/dev/shm", env.Get("TMPDIR"), cmp.Or(env.Get("XDG_CACHE_HOME"), t.home+"/.cache")} {
		t.temporary = append(t.temporary, resolve(folder))
	}
	return t
}

// resolve returns the name that a path has without links, or nothing if it is missing.
func resolve(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	real, _ := filepath.EvalSymlinks(path)
	return real
}

// note is told of a use before it happens.
func (t *trace) note(name string, use keeper.Use, phase attempt.Phase) {
	t.mu.Lock()
	f, known := t.byName[name]
	full := len(t.byName) >= mostTraced
	t.mu.Unlock()
	if !known && (full || kernelPath.MatchString(name)) {
		return
	}
	var path string
	if !known {
		path, f = t.look(name)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if path != "" {
		f = cmp.Or(t.files[path], f)
		t.files[path] = f
	}
	// Once it is replaced, it is the attempt's own.
	if t.byName[name] = f; f != nil && f.use&keeper.Replaces == 0 {
		f.use, f.inBuild = f.use|use, f.inBuild || phase == attempt.Build
	}
}

func (t *trace) look(name string) (string, *usedFile) {
	path := resolve(name)
	if path == "" || t.isOwn(path) || t.holdsOwn(path) || kernelPath.MatchString(path) {
		return "", nil
	}
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return "", nil
	}
	f := &usedFile{before: info, born: born(path)}
	if t.inEarlierRun(f.born) && info.Size() <= largestOlder && !harmless.MatchString(path) {
		f.digest = digest(path)
	}
	return path, f
}

// digest is empty for what cannot be read.
func digest(path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(content)
	return string(sum[:])
}

func (t *trace) inEarlierRun(at time.Time) bool {
	return slices.ContainsFunc(t.earlier, func(s span) bool { return !at.Before(s.from) && !at.After(s.to) })
}

// leftovers returns what the attempt has used that other runs may have left, the likeliest first.
func (t *trace) leftovers() []attempt.Leftover {
	t.mu.Lock()
	defer t.mu.Unlock()
	bySign := map[attempt.Sign][]attempt.Leftover{}
	for _, path := range slices.Sorted(maps.Keys(t.files)) {
		if sign := t.sign(path, t.files[path]); sign != "" {
			bySign[sign] = append(bySign[sign], attempt.Leftover{Path: t.withNewFolders(path), Sign: sign, InBuild: t.files[path].inBuild})
		}
	}
	if len(bySign[attempt.AmongTemporaries]) > mostOlder {
		delete(bySign, attempt.AmongTemporaries)
	}
	var found []attempt.Leftover
	for _, next := range slices.Concat(bySign[attempt.MadeByRun], bySign[attempt.WrittenByRuns], bySign[attempt.AmongTemporaries], bySign[attempt.Beside]) {
		found = withLeftover(found, next)
	}
	return found
}

// withLeftover adds one, unless it lies within another.
func withLeftover(found []attempt.Leftover, next attempt.Leftover) []attempt.Leftover {
	at := slices.IndexFunc(found, func(l attempt.Leftover) bool { return outside.Within(next.Path, l.Path) })
	// A file that is mounted beside a hidden one cannot be replaced.
	needless := next.Sign == attempt.Beside && !slices.ContainsFunc(found, func(l attempt.Leftover) bool { return filepath.Dir(l.Path) == filepath.Dir(next.Path) })
	switch {
	case at >= 0:
		found[at].InBuild = found[at].InBuild || next.InBuild
	case !needless && len(found) < mostLeftovers:
		return append(found, next)
	}
	return found
}

// sign says why a file may be a leftover, or nothing.
func (t *trace) sign(path string, f *usedFile) attempt.Sign {
	made, read := t.inEarlierRun(f.born), f.use&keeper.Reads != 0
	now, err := os.Lstat(path)
	changed := err != nil || !os.SameFile(now, f.before) || !now.ModTime().Equal(f.before.ModTime())
	if changed && f.digest != "" {
		changed = digest(path) != f.digest // A memo is often loaded and saved again as it was.
	}
	switch {
	case harmless.MatchString(path), f.before.IsDir() && (!made || t.isWide(path) || t.usesBelow(path)):
	case made && !changed && (read || f.use == keeper.Looks):
		return attempt.MadeByRun
	case !read:
	case changed, f.use&keeper.Writes != 0, t.inEarlierRun(f.before.ModTime()):
		return attempt.WrittenByRuns
	case t.isTemporary(path) && f.before.Size() <= largestOlder && f.before.Mode()&0o100 == 0 && !sourceFile.MatchString(path):
		return attempt.AmongTemporaries
	}
	if f.use&keeper.Replaces != 0 && !f.before.IsDir() {
		return attempt.Beside
	}
	return ""
}

// isTemporary leaves out the user's own files in a home that lies in such a folder.
func (t *trace) isTemporary(path string) bool {
	return slices.ContainsFunc(t.temporary, func(folder string) bool {
		return folder != "" && outside.Within(path, folder) && (!outside.Within(path, t.home) || outside.Within(folder, t.home))
	})
}

// isWide says that many programs keep their files in a folder.
func (t *trace) isWide(folder string) bool {
	return folder == t.home || slices.Contains(t.temporary, folder) || t.holdsOwn(folder)
}

func (t *trace) isOwn(path string) bool {
	return slices.ContainsFunc(t.own, func(own string) bool { return outside.Within(path, own) })
}

func (t *trace) holdsOwn(folder string) bool {
	return slices.ContainsFunc(t.own, func(own string) bool { return outside.Within(own, folder) })
}

// usesBelow says that a folder is more than a mark of something done.
func (t *trace) usesBelow(folder string) bool {
	for name := range t.byName {
		if strings.HasPrefix(name, folder+"/") {
			return true
		}
	}
	return false
}

// withNewFolders returns the topmost folder that runs made on the way to a path, or else the path. To a
// program, a folder without its files is not as it was before.
func (t *trace) withNewFolders(path string) string {
	for folder := filepath.Dir(path); !t.isWide(folder) && t.inEarlierRun(born(folder)); folder = filepath.Dir(folder) {
		path = folder
	}
	return path
}
