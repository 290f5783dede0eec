package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	// shellBlock matches a block of commands; one marked "example" is also run.
	shellBlock = regexp.MustCompile("(?ms)^```sh( example)?\n(.*?)^```")
	pageLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	// notInAnchor matches what GitHub leaves out of a heading's anchor.
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	// packagePath matches a package that a command in the manual names.
	packagePath = regexp.MustCompile(`\./(?:internal|cmd)/[\w/]+`)
)

func manual(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../CHANGELOG.md", "../../CONTRIBUTING.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

// TestManualExamples runs each example in the project that testdata/project.txtar makes.
func TestManualExamples(t *testing.T) {
	project, err := os.ReadFile("testdata/project.txtar")
	if err != nil {
		t.Fatal(err)
	}
	prelude, files, _ := strings.Cut(string(project), "\n\n")
	dir := t.TempDir()
	for path, page := range manual(t) {
		for i, block := range shellBlock.FindAllStringSubmatch(page, -1) {
			if block[1] == "" {
				continue
			}
			script := fmt.Sprintf("%s\nexec sh -e ../example.sh\n\n%s-- example.sh --\n%s", prelude, files, block[2])
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(filepath.Base(path), "-", i, ".txtar")), []byte(script), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	testscript.Run(t, scriptParams(t, dir))
}

// TestManualNamesRealCommands also covers the examples that need a cluster, a server or another toolchain.
func TestManualNamesRealCommands(t *testing.T) {
	scripts := map[string]string{}
	for path, page := range manual(t) {
		for i, block := range shellBlock.FindAllStringSubmatch(page, -1) {
			scripts[fmt.Sprint(path, " block ", i)] = block[2]
		}
	}
	for _, cmd := range leaves(newRoot()) {
		scripts["help of "+cmd.CommandPath()] = cmd.Example
	}
	for where, script := range scripts {
		parsed, err := syntax.NewParser().Parse(strings.NewReader(script), where)
		if err != nil {
			t.Error(err)
			continue
		}
		syntax.Walk(parsed, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 1 && call.Args[0].Lit() == "bisectd" {
				if err := checkUsage(call.Args[1:]); err != nil {
					t.Errorf("%s, line %d: %v", where, call.Pos().Line(), err)
				}
			}
			return true
		})
	}
}

func checkUsage(words []*syntax.Word) error {
	args := make([]string, len(words))
	for i, word := range words {
		args[i], _ = expand.Literal(&expand.Config{Env: expand.FuncEnviron(func(string) string { return "1" })}, word)
	}
	root := newRoot()
	root.InitDefaultCompletionCmd()
	cmd, rest, err := root.Find(args)
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	for path, page := range pages {
		for _, link := range pageLink.FindAllStringSubmatch(page, -1) {
			target, anchor := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path))), link[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, link[1])
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s#%s, and there is no such heading", path, link[1], anchor)
			}
		}
	}
}

func anchors(page string) (found []string) {
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		found = append(found, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return found
}

func TestManualNamesRealPackages(t *testing.T) {
	for path, page := range manual(t) {
		for _, folder := range packagePath.FindAllString(page, -1) {
			if _, err := os.Stat(filepath.Join("../..", folder)); err != nil {
				t.Errorf("%s names %s, which does not exist", path, folder)
			}
		}
	}
}
