package worktree

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/script"
)

// entersOwnFolder is how a shell script goes to where it lies.
var entersOwnFolder = regexp.MustCompile(`\b(cd|pushd) [^\n;&]*(\$\{?0|BASH_SOURCE)`)

// commands is what an order's commands and the scripts that they name say.
type commands struct {
	text string
	// words holds all that may be a path, and written those that output is sent to.
	words, written []string
	// scripts holds the tracked ones that are named by an absolute path. They are meant to stay the same.
	scripts []string
	// folders holds the tracked ones that are named by an absolute path, each with what names it.
	folders []link
}

func (t *Tree) readCommands(order attempt.Order, checkout string) (c commands) {
	c.add(t, "the command", strings.Join(append([]string{order.Build, order.Setup, order.Teardown}, order.Command...), "\n"), order.Command...)
	for i, name := range slices.Clone(c.words) {
		if slices.Index(c.words, name) < i {
			continue
		}
		text := script.Read(checkout, name)
		if text == "" {
			continue
		}
		c.add(t, name, text)
		tracked, own := t.tracked(name)
		if own {
			c.scripts = append(c.scripts, tracked)
		}
		if _, inside := t.tracked(filepath.Dir(name)); (own || inside) && entersOwnFolder.MatchString(text) {
			c.folders = append(c.folders, link{source: name + ", which enters its own folder,", target: "."})
		}
	}
	return c
}

func (c *commands) add(t *Tree, source, text string, whole ...string) {
	c.text += text + "\n"
	names := slices.Clone(whole)
	for _, word := range script.Words(text) {
		if names = append(names, word.Text); word.Redirection != "" {
			c.written = append(c.written, word.Text)
		}
	}
	for _, name := range names {
		c.words = append(c.words, name)
		if target, ok := t.tracked(name); ok && t.folders[target] {
			c.folders = append(c.folders, link{source: source + ", which names " + name + ",", target: target})
		}
	}
}

// onlyForUntracked says that the commands use a variable, and only to reach untracked files below its folder.
func (c commands) onlyForUntracked(t *Tree, name, folder string) bool {
	if !strings.Contains(c.text, name) {
		return false
	}
	uses := regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\b\}?"?(/[\w./-]+)?`).FindAllStringSubmatch(c.text, -1)
	return len(uses) > 0 && !slices.ContainsFunc(uses, func(use []string) bool {
		_, tracked := t.tracked(folder + use[1])
		return tracked
	})
}
