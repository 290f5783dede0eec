package job

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	// takesTargets matches the programs whose plain arguments are what they should make.
	takesTargets = regexp.MustCompile(`^(g?make|ninja|just|rake|scons|touch|tee)$`)
	// readsNothing matches those that only test, print or remove what they name.
	readsNothing = regexp.MustCompile(`^(test|\[|echo|printf|rm|mkdir)$`)
	// writesLast matches those whose last argument is where they write.
	writesLast = regexp.MustCompile(`^(cp|mv|ln|install|rsync)$`)
	outputFlag = regexp.MustCompile(`^(-o|-O|--?(out|output|outfile|out-file|output-file|target)|of)$`)
	inputFlag  = regexp.MustCompile(`^(-f|--(file|makefile|justfile))$`)
)

// BuildFiles returns the words of the build and the setup that may be files which they
// read, and those that are files which they write. The paths are clean.
func (w Work) BuildFiles() (read, written []string) {
	for _, script := range []string{w.Build, w.Setup} {
		parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil {
			continue // The shell will say what is wrong with it.
		}
		syntax.Walk(parsed, func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Redirect:
				if node.Op == syntax.RdrIn {
					read = append(read, fixedText(node.Word))
				} else {
					written = append(written, fixedText(node.Word))
				}
			case *syntax.CallExpr:
				in, out := operands(node)
				read, written = append(read, in...), append(written, out...)
			}
			return true
		})
	}
	return cleanPaths(read), cleanPaths(written)
}

func operands(call *syntax.CallExpr) (read, written []string) {
	for _, assignment := range call.Assigns {
		read = append(read, fixedText(assignment.Value))
	}
	if len(call.Args) == 0 || readsNothing.MatchString(fixedText(call.Args[0])) {
		return read, nil
	}
	program := path.Base(fixedText(call.Args[0]))
	for i := 1; i < len(call.Args); i++ {
		flag, word := fixedText(call.Args[i-1]), fixedText(call.Args[i])
		name, value, joined := strings.Cut(word, "=")
		if joined {
			flag, word = name, value
		}
		if outputFlag.MatchString(flag) || writesLast.MatchString(program) && i == len(call.Args)-1 ||
			takesTargets.MatchString(program) && !joined && !inputFlag.MatchString(flag) {
			written = append(written, word)
		} else {
			read = append(read, word)
		}
	}
	return read, written
}

// fixedText is empty for a word that depends on the run.
func fixedText(word *syntax.Word) string {
	unknown := func(*syntax.ProcSubst) (string, error) { return "", errors.ErrUnsupported }
	text, _ := expand.Literal(&expand.Config{NoUnset: true, ProcSubst: unknown}, word)
	return text
}

func cleanPaths(words []string) []string {
	for i, word := range words {
		words[i] = path.Clean(word)
	}
	return slices.Compact(slices.Sorted(slices.Values(words)))
}
