package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
)

// freshFile holds the highest Fresh of a builder's orders. No build from before that is used again.
const freshFile = "fresh"

var (
	// ownVariable matches those that every run gets anew.
	ownVariable = regexp.MustCompile(`^(_|(OLD)?PWD|SHLVL|BISECTD_.*)$`)
	// sessionVariable matches those that tell of a terminal, a login or a CI job, and not of how to build.
	sessionVariable = regexp.MustCompile(`^(LINES|COLUMNS|STY|TMPDIR|PS\d|WINDOWID|HIST(FILE|SIZE|FILESIZE|CONTROL))$` +
		`|^(TMUX|SSH|XDG|DBUS|VSCODE|KITTY|JOURNAL|SYSTEMD|GITHUB|RUNNER|ACTIONS|CI|BUILDKITE|TERMINATOR)(_|$)` +
		`|(^|_)(SESSION|(COLOR|I|WEZ)?TERM(INAL)?|TTY|WINDOW|DISPLAY|TOKEN|SECRET|PASSWORD)(_|$)|_(PID|ID|SOCK|SOCKET)$`)
	// tools are what builds start without naming them.
	tools = []string{"cc", "c++", "gcc", "g++", "clang", "ld", "make", "cmake", "go", "rustc", "javac", "node", "python3"}
)

// family names the folders of orders that build alike.
type family struct {
	// cache is the key of their caches. It begins with builder, and goes on only for a tree's own cache.
	builder, cache string
	// clean begins the name of each checkout that is built from nothing in its own folder. Own is the
	// same unless the order keeps files; it then names the checkouts that may hold other trees' files.
	clean, own string
}

// familyOf adds to the order's Builder what a build depends on in this process and on this machine.
func (r *Runner) familyOf(order attempt.Order) family {
	env := attempt.Variables(slices.Concat(r.environ, order.Env))
	builder := key(slices.Concat([]string{order.Builder, order.Build, r.freshness(order)}, inherited(r.environ, order), toolchain(env))...)
	f := family{builder: builder, cache: builder}
	if order.OwnCache {
		f.cache += "-" + key(order.Tree)
	}
	f.clean, f.own = halfKey(f.cache), halfKey(append([]string{f.cache}, slices.Sorted(slices.Values(order.Keep))...)...)
	return f
}

func halfKey(parts ...string) string {
	whole := key(parts...)
	return whole[:len(whole)/2]
}

// freshness returns the order's Fresh, or else the last one that its builder had.
func (r *Runner) freshness(order attempt.Order) string {
	folder := filepath.Join(r.dir, sharedDir, key("builder", order.Builder))
	text, _ := os.ReadFile(filepath.Join(folder, freshFile))
	if order.Fresh == 0 {
		return string(text)
	}
	own := strconv.FormatInt(order.Fresh, 10)
	// An order for a cache of its own may be fresh by itself, as a check.
	if last, _ := strconv.ParseInt(string(text), 10, 64); last < order.Fresh && !order.OwnCache && os.MkdirAll(folder, 0o777) == nil {
		_ = os.WriteFile(filepath.Join(folder, freshFile), []byte(own), 0o666) // On a full disk, the attempt fails next.
	}
	return own
}

// inherited returns the variables on which a build may depend, sorted.
func inherited(environ []string, order attempt.Order) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(environ)), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(order.Secrets, name) || ownVariable.MatchString(name) || sessionVariable.MatchString(name) && !strings.Contains(order.Build, name)
	})
}

// toolchain differs once a compiler on the PATH has been replaced.
func toolchain(env attempt.Variables) (marks []string) {
	folders := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
	for _, tool := range tools {
		for _, folder := range folders {
			if info, err := os.Stat(filepath.Join(folder, tool)); err == nil {
				marks = append(marks, fmt.Sprint(tool, " ", info.Size(), " ", info.ModTime().UnixNano()))
				break
			}
		}
	}
	return marks
}

// sourceOf ends the name of a launch's checkouts. It leaves out the carried scripts,
// since most are only run, and another probe is no reason to build again.
func sourceOf(ctx context.Context, launch runner.Launch) (string, error) {
	order, recipe := launch.Order, launch.Recipe
	if order.Build == "" || len(recipe.Scripts) == 0 {
		return halfKey(order.Commit, order.Tree), nil
	}
	recipe.Scripts = nil
	tree, err := launch.Mirror.Assemble(ctx, recipe)
	return halfKey(order.Commit, tree.Hash), err
}
