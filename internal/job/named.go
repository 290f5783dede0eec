package job

import (
	"bytes"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	shell       = regexp.MustCompile(`^(ba|da|z|k)?sh$`)
	interpreter = regexp.MustCompile(`^((ba|da|z|k)?sh|\.|source|exec|python[0-9.]*|node|ruby|perl)$`)
	scriptName  = regexp.MustCompile(`\.(sh|bash|py|[cm]?js|ts|rb|pl|lua|php|go)$`)
)

// Executes says that a file which the job names is code to run, and not data to look at.
func (s Spec) Executes(file File) bool {
	return scriptName.MatchString(file.Path) || bytes.HasPrefix(file.Content, []byte("#!")) ||
		slices.ContainsFunc(s.Started(), func(word string) bool { return path.Clean(word) == file.Path })
}

// Started returns the programs and scripts that any phase starts.
func (s Spec) Started() []string {
	words := append(s.ShellWords(), s.Command[:min(1, len(s.Command))]...)
	if len(s.Command) > 1 && interpreter.MatchString(path.Base(s.Command[0])) {
		words = append(words, s.Command[1])
	}
	return words
}

// Interpreted returns the script in a checkout that the command gives to an
// interpreter, as in sh test.sh, or nothing.
func (w Work) Interpreted() string {
	if len(w.Command) < 2 || !interpreter.MatchString(path.Base(w.Command[0])) {
		return ""
	}
	if word := w.Command[1]; scriptName.MatchString(word) && filepath.IsLocal(word) && !strings.HasPrefix(word, "-") {
		return word
	}
	return ""
}

// ShellWords returns the programs and scripts that the job's shell commands
// start. Their other words are left out, since they may name output.
func (s Spec) ShellWords() []string {
	scripts := []string{s.Build, s.Setup, s.Teardown, s.DependencyUse, s.Explain}
	if len(s.Command) > 2 && shell.MatchString(path.Base(s.Command[0])) && strings.HasSuffix(s.Command[1], "c") {
		scripts = append(scripts, s.Command[2])
	}
	var words []string
	for _, script := range scripts {
		parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil {
			continue // The shell will say what is wrong with it.
		}
		syntax.Walk(parsed, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok {
				words = append(words, started(call)...)
			}
			return true
		})
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func started(call *syntax.CallExpr) []string {
	var words []string
	for _, argument := range call.Args {
		word := fixedText(argument)
		if word == "" {
			break
		}
		if strings.HasPrefix(word, "-") {
			continue
		}
		words = append(words, word)
		if !interpreter.MatchString(path.Base(word)) {
			break
		}
	}
	return words
}
