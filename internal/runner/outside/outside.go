// Package outside finds what a build leaves outside its checkout, where another tree's build may replace it.
package outside

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/script"
)

const (
	// mostWalked bounds the look at one place. Products lie near the top of a folder.
	mostWalked = 20_000
	// largestRead is the size up to which a file is read for its digest.
	largestRead = 64 << 10
	// hashFolders is how many folders named by hex digits show a cache that goes by content.
	hashFolders = 4
)

var (
	// outputVariables are obeyed by build tools without a command's naming them.
	outputVariables = []string{"DESTDIR", "PREFIX", "GOBIN"}
	// installed holds the globs, from a folder of the PATH, of what make install, pip and npm replace.
	installed = []string{
		"*", "../lib/*", "../lib/node_modules/*/package.json", "../lib/node_modules/@*/*/package.json",
		"../lib/python*/*-packages/*.dist-info/RECORD", "../versions/*/lib/python*/*-packages/*.dist-info/RECORD",
	}

	cargoTargetKey = regexp.MustCompile(`(?m)^\s*(?:build\.)?target-dir\s*=\s*["'](/[^"']+)`)
	systemPath     = regexp.MustCompile(`^(/(dev|proc|sys|run|var/run|var/log)(/.*)?|/|/tmp|/usr|/var|/var/tmp)$`)
	imageBuild     = regexp.MustCompile(`\b(docker|podman|buildah|nerdctl)\b[^\n;&|]*\s(build|bake|bud)\b`)
	// mavenInstall publishes to the user's repository, where a run that starts such a tool finds it.
	mavenInstall = regexp.MustCompile(`\bmvnw?\b[^\n;&|]*\sinstall\b|\bpublishToMavenLocal\b|\bpublishLocal\b`)
	mavenRun     = regexp.MustCompile(`\b(mvnw?|gradlew?|sbt)\b`)
	// namedByCommit matches a path or a tag that no other commit shares.
	namedByCommit = regexp.MustCompile(`[\w}][:/_.-]\$[{(]?BISECTD_(COMMIT|TREE)`)
	hashFolder    = regexp.MustCompile(`^[0-9a-f]{1,2}$`)
	// The files that tools and tests rewrite without building anything.
	bookkeepingEndings = []string{".log", ".jsonl", ".lock", ".pid", ".pyc", "-lock", "-lock.json", "-lock.yaml"}
	bookkeepingNames   = []string{"README", "trim.txt", "CACHEDIR.TAG", "go.sum", ".git"}
)

// expand returns what a word stands for, up to the folder before a variable that is not known.
func expand(v attempt.Variables, word string) string {
	const unknown = "\x00"
	if rest, ok := strings.CutPrefix(word, "~/"); ok {
		word = "$HOME/" + rest
	}
	path, _, cut := strings.Cut(os.Expand(word, func(name string) string {
		if value := v.Get(name); value != "" {
			return value
		}
		return unknown
	}), unknown)
	if cut {
		return filepath.Dir(path)
	}
	return filepath.Clean(path)
}

// RunText is the whole of the setup and the command.
func RunText(order attempt.Order, checkout string) string {
	return script.Whole(checkout, append([]string{order.Setup}, order.Command...)...)
}

// ReadSmall returns the content of a regular file that is not large.
func ReadSmall(path string) ([]byte, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestRead {
		return nil, false
	}
	content, err := os.ReadFile(path)
	return content, err == nil
}

// namedPaths returns the paths that an order's phases and variables name, less their logs:
// what a run appends to, and what the build names only as where its output goes.
func namedPaths(order attempt.Order, checkout string, env attempt.Variables) []string {
	paths := append(slices.Clone(order.Command), CargoTarget(checkout, env))
	for _, name := range outputVariables {
		paths = append(paths, env.Get(name))
	}
	paths = append(paths, Values(order.Env)...)
	var logs []string
	for _, word := range script.Words(script.Whole(checkout, order.Build)) {
		if word.Redirection == "" {
			paths = append(paths, expand(env, word.Text))
		}
	}
	for _, word := range script.Words(RunText(order, checkout)) {
		if word.Redirection == ">>" {
			logs = append(logs, expand(env, word.Text))
		}
		paths = append(paths, expand(env, word.Text))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(logs, path) })
}

// CargoTarget returns the folder that Cargo builds into for every checkout, if there is one.
func CargoTarget(checkout string, env attempt.Variables) string {
	target := cmp.Or(env.Get("CARGO_TARGET_DIR"), env.Get("CARGO_BUILD_TARGET_DIR"))
	for _, folder := range []string{filepath.Join(checkout, ".cargo"), cmp.Or(env.Get("CARGO_HOME"), expand(env, "~/.cargo"))} {
		config, _ := ReadSmall(filepath.Join(folder, "config.toml"))
		if found := cargoTargetKey.FindSubmatch(config); found != nil {
			target = cmp.Or(target, string(found[1]))
		}
	}
	if !filepath.IsAbs(target) {
		return ""
	}
	return filepath.Clean(target)
}

// Values returns those of some variables.
func Values(env []string) (values []string) {
	for _, variable := range env {
		_, value, _ := strings.Cut(variable, "=")
		values = append(values, value)
	}
	return values
}

// Installed returns the files that a build may replace by installing its product: those
// along the search paths, in the user's own prefix, and beside the programs that the job names.
func Installed(env attempt.Variables, named []string) (files []File) {
	folders := slices.Concat(filepath.SplitList(env.Get("PATH")), filepath.SplitList(env.Get("LD_LIBRARY_PATH")), []string{expand(env, "~/.local/bin")})
	for _, path := range named {
		if folder := filepath.Dir(path); filepath.Base(folder) == "bin" {
			folders = append(folders, folder)
		}
	}
	// Many lead to one place: /bin is a link to /usr/bin, and shares its ../lib with /usr/sbin.
	globs := map[string]bool{}
	for _, folder := range folders {
		for _, glob := range installed {
			fixed, wild, _ := strings.Cut(glob, "*")
			fixed, begun := filepath.Split(fixed)
			if place, err := filepath.EvalSymlinks(filepath.Join(folder, fixed)); err == nil && filepath.IsAbs(folder) {
				globs[filepath.Join(place, begun+"*"+wild)] = true
			}
		}
	}
	for glob := range globs {
		paths, _ := filepath.Glob(glob)
		for _, path := range paths {
			if f, ok := statFile(path); ok {
				files = append(files, f)
			}
		}
	}
	return files
}

// Within says that a path is a folder or lies below it.
func Within(path, folder string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

// File is a file outside the checkout. It stays equal to itself when it is read.
type File struct {
	Path string
	// Changed is the time of the inode, which no cp -p can set back.
	Modified, Changed time.Time
	Size, Links       int64
	Executable        bool
}

// statFile fails for all but regular files and links.
func statFile(path string) (File, bool) {
	s, _ := filestat.Of(path)
	return File{path, s.Written, s.Changed, s.Size, s.Links, s.Executable}, s.Regular || s.Link
}

// CoarseTick is the step of file systems that keep no parts of a second.
const CoarseTick = 2 * time.Second

// Coarse says that the file lies on such a system.
func (f File) Coarse() bool { return f.Changed.Nanosecond() == 0 }

// ChangedAfter errs towards yes where the file system's times are too coarse to tell.
func (f File) ChangedAfter(t time.Time) bool {
	return f.Changed.After(t) || f.Coarse() && f.Changed.Add(CoarseTick).After(t)
}

// FilesIn returns the files at or below some places, the topmost first. It leaves out
// bookkeeping, and caches that go by content, such as Go's and ccache's, which serve no stale build.
func FilesIn(places ...string) (files []File) {
	for _, place := range places {
		files = slices.AppendSeq(files, walk(place))
	}
	return files
}

// walk is FilesIn for one place. It must be quick: most Makefiles name all of /usr/local.
func walk(place string) iter.Seq[File] {
	return func(yield func(File) bool) {
		queue := []string{place}
		for i := 0; i < min(len(queue), mostWalked); i++ {
			if isBookkeeping(queue[i]) {
				continue
			}
			found, isFile := statFile(queue[i])
			if isFile && !yield(found) {
				return
			}
			if (!isFile || i == 0) && len(queue) < mostWalked { // The place itself may be a link to a folder.
				queue = append(queue, Children(queue[i])...)
			}
		}
	}
}

func isBookkeeping(path string) bool {
	name := filepath.Base(path)
	return slices.Contains(bookkeepingNames, name) || slices.ContainsFunc(bookkeepingEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// Children lists a folder, less the folders of a cache that goes by content.
func Children(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // It opens nothing but a folder.
	others := slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool { return e.IsDir() && hashFolder.MatchString(e.Name()) })
	if len(entries)-len(others) >= hashFolders {
		entries = others
	}
	prefix := strings.TrimSuffix(filepath.Clean(folder), "/") + "/"
	for _, entry := range entries {
		paths = append(paths, prefix+entry.Name())
	}
	return paths
}

// Fingerprint differs when a file does, and is empty for one that is absent.
func Fingerprint(path string) string {
	if target, err := os.Readlink(path); err == nil {
		return "link " + target
	}
	if content, ok := ReadSmall(path); ok {
		return fmt.Sprintf("%.10x", sha256.Sum256(content))
	}
	if found, ok := statFile(path); ok {
		return fmt.Sprint(found.Changed.UnixNano())
	}
	return ""
}

// Places returns what an order names outside its checkout, and the further paths, less folders so wide
// that everything writes there. Of bisectd's own folder only the cache counts, and it always does.
func Places(order attempt.Order, checkout, cache, own string, env attempt.Variables, further ...string) []string {
	places := []string{cache}
	for _, path := range append(namedPaths(order, checkout, env), further...) {
		path = filepath.Clean(path)
		wide := systemPath.MatchString(path) || Within(own, path) || path == filepath.Clean(env.Get("HOME")) || path == filepath.Clean(env.Get("TMPDIR"))
		if filepath.IsAbs(path) && !wide && (Within(path, cache) || !Within(path, own)) {
			places = append(places, path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

// NamesByCommit says that the build gives its product a path or a tag that no other commit shares.
func NamesByCommit(order attempt.Order, checkout string) bool {
	return namedByCommit.MatchString(script.Whole(checkout, order.Build))
}

// KeepsByCommit says that some phase may keep what it makes under the name of its commit.
func KeepsByCommit(order attempt.Order, checkout string) bool {
	text := script.Whole(checkout, order.Build) + RunText(order, checkout)
	return namedByCommit.MatchString(text) || strings.Contains(text, "git rev-parse") && strings.Contains(text, "HEAD")
}

// Publishes says that the build makes an image, or installs into Maven's repository for the run to find.
func Publishes(order attempt.Order, checkout string) bool {
	build := script.Whole(checkout, order.Build)
	return imageBuild.MatchString(build) || mavenInstall.MatchString(build) && mavenRun.MatchString(RunText(order, checkout))
}

// MayBeProduct tells what a build makes from the lock files and caches that it leaves on its way.
func MayBeProduct(name string) bool {
	return !isBookkeeping(name) && filepath.Base(name) != "__pycache__"
}
