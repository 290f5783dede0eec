package local

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"bisectd/internal/runner/attempt"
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
	hashFolder     = regexp.MustCompile(`^[0-9a-f]{1,2}$`)
	// bookkeeping matches the files that tools and tests rewrite without building anything.
	bookkeeping = regexp.MustCompile(`(\.(log|jsonl|lock|pid|pyc)|-lock(\.json|\.yaml)?|^(README|trim\.txt|CACHEDIR\.TAG|go\.sum|\.git))$`)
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

// runText is the whole of the setup and the command.
func runText(order attempt.Order, checkout string) string {
	return script.Whole(checkout, append([]string{order.Setup}, order.Command...)...)
}

func readSmall(path string) ([]byte, bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largestRead {
		return nil, false
	}
	content, err := os.ReadFile(path)
	return content, err == nil
}

// namedPaths returns the paths that an order's phases and variables name, less their logs:
// what a run appends to, and what the build names only as where its output goes.
func namedPaths(order attempt.Order, checkout string, env attempt.Variables) []string {
	paths := append(slices.Clone(order.Command), cargoTarget(checkout, env))
	for _, name := range outputVariables {
		paths = append(paths, env.Get(name))
	}
	paths = append(paths, values(order.Env)...)
	var logs []string
	for _, word := range script.Words(script.Whole(checkout, order.Build)) {
		if word.Redirection == "" {
			paths = append(paths, expand(env, word.Text))
		}
	}
	for _, word := range script.Words(runText(order, checkout)) {
		if word.Redirection == ">>" {
			logs = append(logs, expand(env, word.Text))
		}
		paths = append(paths, expand(env, word.Text))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(logs, path) })
}

// cargoTarget returns the folder that Cargo builds into for every checkout, if there is one.
func cargoTarget(checkout string, env attempt.Variables) string {
	target := cmp.Or(env.Get("CARGO_TARGET_DIR"), env.Get("CARGO_BUILD_TARGET_DIR"))
	for _, folder := range []string{filepath.Join(checkout, ".cargo"), cmp.Or(env.Get("CARGO_HOME"), expand(env, "~/.cargo"))} {
		config, _ := readSmall(filepath.Join(folder, "config.toml"))
		if found := cargoTargetKey.FindSubmatch(config); found != nil {
			target = cmp.Or(target, string(found[1]))
		}
	}
	if !filepath.IsAbs(target) {
		return ""
	}
	return filepath.Clean(target)
}

func values(env []string) (values []string) {
	for _, variable := range env {
		_, value, _ := strings.Cut(variable, "=")
		values = append(values, value)
	}
	return values
}

// installedFiles returns the files that a build may replace by installing its product: those
// along the search paths, in the user's own prefix, and beside the programs that the job names.
func installedFiles(env attempt.Variables, named []string) (files []file) {
	folders := slices.Concat(filepath.SplitList(env.Get("PATH")), filepath.SplitList(env.Get("LD_LIBRARY_PATH")), []string{expand(env, "~/.local/bin")})
	for _, path := range named {
		if folder := filepath.Dir(path); filepath.Base(folder) == "bin" {
			folders = append(folders, folder)
		}
	}
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		if !filepath.IsAbs(folder) {
			continue
		}
		for _, glob := range installed {
			paths, _ := filepath.Glob(filepath.Join(folder, glob))
			for _, path := range paths {
				if f, ok := statFile(path); ok {
					files = append(files, f)
				}
			}
		}
	}
	return files
}

func within(path, folder string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

// file is a file outside the checkout.
type file struct {
	path string
	// changed is the time of the inode, which no cp -p can set back.
	modified, changed time.Time
	size, links       int64
	executable        bool
}

// statFile fails for all but regular files and links.
func statFile(path string) (file, bool) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG && stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		return file{}, false
	}
	return file{path, time.Unix(stat.Mtim.Unix()), time.Unix(stat.Ctim.Unix()), stat.Size, int64(stat.Nlink), stat.Mode&unix.S_IFMT == unix.S_IFREG && stat.Mode&unix.S_IXUSR != 0}, true
}

// coarseTick is the step of file systems that keep no parts of a second.
const coarseTick = 2 * time.Second

func (f file) coarse() bool { return f.changed.Nanosecond() == 0 }

// changedAfter errs towards yes where the file system's times are too coarse to tell.
func (f file) changedAfter(t time.Time) bool {
	return f.changed.After(t) || f.coarse() && f.changed.Add(coarseTick).After(t)
}

// filesIn returns the files at or below some places, the topmost first. It leaves out
// bookkeeping, and caches that go by content, such as Go's and ccache's, which serve no stale build.
func filesIn(places ...string) (files []file) {
	for _, place := range places {
		queue := []string{place}
		for i := 0; i < min(len(queue), mostWalked); i++ {
			if bookkeeping.MatchString(filepath.Base(queue[i])) {
				continue
			}
			found, isFile := statFile(queue[i])
			if isFile {
				files = append(files, found)
			}
			if !isFile || i == 0 { // The place itself may be a link to a folder.
				queue = append(queue, children(queue[i])...)
			}
		}
	}
	return files
}

func children(folder string) (paths []string) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(folder)
	others := slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool { return e.IsDir() && hashFolder.MatchString(e.Name()) })
	if len(entries)-len(others) >= hashFolders {
		entries = others
	}
	for _, entry := range entries {
		paths = append(paths, filepath.Join(folder, entry.Name()))
	}
	return paths
}

// fingerprint differs when a file does, and is empty for one that is absent.
func fingerprint(path string) string {
	if target, err := os.Readlink(path); err == nil {
		return "link " + target
	}
	if content, ok := readSmall(path); ok {
		return fmt.Sprintf("%.10x", sha256.Sum256(content))
	}
	if found, ok := statFile(path); ok {
		return fmt.Sprint(found.changed.UnixNano())
	}
	return ""
}
