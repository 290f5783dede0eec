package local

import (
	"bytes"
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
)

const (
	// mostWalked bounds the look at one place. Products lie near the top of a folder.
	mostWalked = 20_000
	// largestRead is the size up to which a file is read, as a script or for its digest.
	largestRead = 64 << 10
	// mostScripts bounds how many scripts are searched for further ones.
	mostScripts = 8
	// hashFolders is how many folders named by hex digits show a cache that goes by content.
	hashFolders = 4
)

var (
	// outputVariables are obeyed by build tools without a command's naming them.
	outputVariables = []string{"DESTDIR", "PREFIX", "GOBIN"}
	// installed holds the globs, from a folder of the PATH, of what make install, pip and npm replace.
	installed = []string{"*", "../lib/*", "../lib/python*/*-packages/*.dist-info/RECORD", "../lib/node_modules/*/package.json"}

	// word finds what may be a path in a script of any language, with the redirection before it.
	word           = regexp.MustCompile(`(>*)\s*([^\s=:;,()\[\]<>|&]+)`)
	unquote        = strings.NewReplacer(`"`, "", "'", "", "`", " ", ":-", " ")
	makeVariable   = regexp.MustCompile(`\$\(([A-Z_]+)\)`)
	cargoTargetKey = regexp.MustCompile(`(?m)^\s*(?:build\.)?target-dir\s*=\s*["'](/[^"']+)`)
	systemPath     = regexp.MustCompile(`^(/(dev|proc|sys|run|var/run|var/log)(/.*)?|/|/tmp|/usr|/var|/var/tmp)$`)
	scriptName     = regexp.MustCompile(`(\.(sh|bash|py|mk)|[Mm]akefile)$`)
	hashFolder     = regexp.MustCompile(`^[0-9a-f]{1,2}$`)
	// bookkeeping matches the files that tools and tests rewrite without building anything.
	bookkeeping = regexp.MustCompile(`(\.(log|jsonl|lock|pid|pyc)|-lock(\.json|\.yaml)?|^(README|trim\.txt|CACHEDIR\.TAG|go\.sum|\.git))$`)
)

// variables is an environment. Of two with one name the later counts.
type variables []string

func (v variables) get(name string) string {
	for _, variable := range slices.Backward(v) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// path returns what a word stands for, up to the folder before a variable that is not known.
func (v variables) path(word string) string {
	const unknown = "\x00"
	if rest, ok := strings.CutPrefix(word, "~/"); ok {
		word = "$HOME/" + rest
	}
	path, _, cut := strings.Cut(os.Expand(word, func(name string) string {
		if value := v.get(name); value != "" {
			return value
		}
		return unknown
	}), unknown)
	if cut {
		return filepath.Dir(path)
	}
	return filepath.Clean(path)
}

// script is the text of a phase, followed by that of the scripts that it names, and that those name.
func script(checkout string, parts ...string) string {
	texts, seen := []string{unquote.Replace(strings.Join(parts, "\n"))}, map[string]bool{}
	for i := 0; i < min(len(texts), mostScripts); i++ {
		for _, match := range word.FindAllStringSubmatch(texts[i], -1) {
			name := match[2]
			if name == "make" {
				name = "Makefile"
			}
			if seen[name] || systemPath.MatchString(name) || !strings.ContainsAny(name, "./") && !scriptName.MatchString(name) {
				continue
			}
			if seen[name] = true; !filepath.IsAbs(name) {
				name = filepath.Join(checkout, name)
			}
			if content, _ := readSmall(name); scriptName.MatchString(name) || bytes.HasPrefix(content, []byte("#!")) {
				texts = append(texts, makeVariable.ReplaceAllString(unquote.Replace(string(content)), "$${$1}"))
			}
		}
	}
	return strings.Join(texts, "\n")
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
func namedPaths(order attempt.Order, checkout string, env variables) []string {
	paths := append(slices.Clone(order.Command), cargoTarget(checkout, env))
	for _, name := range outputVariables {
		paths = append(paths, env.get(name))
	}
	paths = append(paths, values(order.Env)...)
	var logs []string
	for _, match := range word.FindAllStringSubmatch(script(checkout, order.Build), -1) {
		if match[1] == "" {
			paths = append(paths, env.path(match[2]))
		}
	}
	for _, match := range word.FindAllStringSubmatch(script(checkout, append([]string{order.Setup}, order.Command...)...), -1) {
		if match[1] == ">>" {
			logs = append(logs, env.path(match[2]))
		}
		paths = append(paths, env.path(match[2]))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(logs, path) })
}

// cargoTarget returns the folder that Cargo builds into for every checkout, if there is one.
func cargoTarget(checkout string, env variables) string {
	target := cmp.Or(env.get("CARGO_TARGET_DIR"), env.get("CARGO_BUILD_TARGET_DIR"))
	for _, folder := range []string{filepath.Join(checkout, ".cargo"), cmp.Or(env.get("CARGO_HOME"), env.path("~/.cargo"))} {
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

// installedFiles returns the files that a build may replace by installing its product.
func installedFiles(env variables) (files []string) {
	for _, folder := range slices.Concat(filepath.SplitList(env.get("PATH")), filepath.SplitList(env.get("LD_LIBRARY_PATH"))) {
		for _, glob := range installed {
			if filepath.IsAbs(folder) {
				found, _ := filepath.Glob(filepath.Join(folder, glob))
				files = append(files, found...)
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
}

// statFile fails for all but regular files and links.
func statFile(path string) (file, bool) {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG && stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		return file{}, false
	}
	return file{path, time.Unix(stat.Mtim.Unix()), time.Unix(stat.Ctim.Unix())}, true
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
