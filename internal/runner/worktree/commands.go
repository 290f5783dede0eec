package worktree

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/runner/attempt"
)

// maxScript is the size past which a file is not read as a script.
const maxScript = 1 << 20

var (
	word       = regexp.MustCompile("[^\\s'\"`;:&|<>()=,]+")
	scriptName = regexp.MustCompile(`\.(sh|bash|py|[cm]?js|ts|rb|pl|lua|php|go)$`)
	// entersOwnFolder is how a shell script goes to where it lies.
	entersOwnFolder = regexp.MustCompile(`\b(cd|pushd) [^\n;&]*(\$\{?0|BASH_SOURCE)`)
)

// commands is what an order's commands and the scripts that they name say.
type commands struct {
	text string
	// words holds all that may be a path.
	words []string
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
		script, own := t.tracked(name)
		var text string
		if filepath.IsAbs(name) {
			text = once(t, "script "+name, func() string { return readScript(name) })
		} else {
			text = readScript(filepath.Join(checkout, name))
		}
		if text == "" {
			continue
		}
		c.add(t, name, text)
		if own {
			c.scripts = append(c.scripts, script)
		}
		if _, inside := t.tracked(filepath.Dir(name)); (own || inside) && entersOwnFolder.MatchString(text) {
			c.folders = append(c.folders, link{source: name + ", which enters its own folder,", target: "."})
		}
	}
	return c
}

func (c *commands) add(t *Tree, source, text string, whole ...string) {
	c.text += text + "\n"
	for _, name := range slices.Concat(whole, word.FindAllString(text, -1)) {
		c.words = append(c.words, name)
		if target, ok := t.tracked(name); ok && t.folders[target] {
			c.folders = append(c.folders, link{source: source + ", which names " + name + ",", target: target})
		}
	}
}

// readScript returns nothing for a file that is no script.
func readScript(file string) string {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxScript {
		return ""
	}
	content, _ := os.ReadFile(file)
	if !bytes.HasPrefix(content, []byte("#!")) && !scriptName.MatchString(file) {
		return ""
	}
	return string(content)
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
