package leftover

import (
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
	"bisectd/internal/runner/script"
)

const (
	// unknown stands in a word for what only running the commands would give.
	unknown = "\x01"
	// mostFollowed bounds how many scripts and functions are read for one attempt.
	mostFollowed = 100
)

// findings is what the commands of one attempt make once.
type findings struct {
	checkout string
	env      attempt.Variables
	sources  map[string][]string
	followed int
}

// follows says whether there is something to read, and still room for it.
func (f *findings) follows(text string) bool {
	if text == "" || f.followed == mostFollowed {
		return false
	}
	f.followed++
	return true
}

// madeOnce reads an order's commands and the scripts that they start. It runs nothing.
func madeOnce(order attempt.Order, checkout string, env attempt.Variables) (made []attempt.MadeOnce) {
	f := &findings{checkout: checkout, env: env, sources: map[string][]string{}}
	s := shell{findings: f, dir: checkout, variables: map[string]string{}, functions: map[string]*syntax.Stmt{}}
	s.text(order.Build)
	s.text(order.Setup)
	s.call(order.Command)
	for _, path := range slices.Sorted(maps.Keys(f.sources)) {
		made = append(made, attempt.MadeOnce{Path: path, Sources: slices.Compact(slices.Sorted(slices.Values(f.sources[path])))})
	}
	return made
}

// shell is a place in a script.
type shell struct {
	*findings
	dir       string
	variables map[string]string
	functions map[string]*syntax.Stmt
	// missing holds the paths whose absence leads here.
	missing []string
}

// without returns the shell as it is where some paths are missing.
func (s shell) without(paths []string) *shell {
	s.missing = slices.Concat(s.missing, paths)
	return &s
}

// text reads a script in a shell of its own.
func (s shell) text(text string) {
	if !s.follows(text) {
		return
	}
	s.variables = maps.Clone(s.variables)
	if file, err := syntax.NewParser().Parse(strings.NewReader(text), ""); err == nil {
		s.list(file.Stmts)
	}
}

// list reads statements in their order. After one that leaves where a path exists, the rest is for its absence.
func (s *shell) list(statements []*syntax.Stmt) {
	before := s.missing
	for _, statement := range statements {
		s.statement(statement)
		switch c := statement.Cmd.(type) {
		case *syntax.BinaryCmd:
			if present, absent := s.condition(c.X); leaves(c.Y) && c.Op == syntax.AndStmt {
				s.missing = slices.Concat(s.missing, present)
			} else if leaves(c.Y) && c.Op == syntax.OrStmt {
				s.missing = slices.Concat(s.missing, absent)
			}
		case *syntax.IfClause:
			if present, _ := s.condition(c.Cond...); leaves(c.Then...) {
				s.missing = slices.Concat(s.missing, present)
			}
		}
	}
	s.missing = before
}

func leaves(statements ...*syntax.Stmt) bool {
	if len(statements) == 0 {
		return false
	}
	switch c := statements[len(statements)-1].Cmd.(type) {
	case *syntax.Block:
		return leaves(c.Stmts...)
	case *syntax.CallExpr:
		if len(c.Args) == 0 {
			return false
		}
		// An exit with an error does not go on with what is there.
		failing := len(c.Args) > 1 && c.Args[0].Lit() != "exec" && !slices.Contains([]string{"0", ""}, c.Args[1].Lit())
		return slices.Contains([]string{"exec", "exit", "return"}, c.Args[0].Lit()) && !failing
	}
	return false
}

func (s *shell) statement(statement *syntax.Stmt) {
	for _, redirection := range statement.Redirs {
		if redirection.Op == syntax.RdrIn {
			s.reads(s.word(redirection.Word))
		}
	}
	switch c := statement.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		s.assign(c.Assigns)
		s.call(s.words(c.Args))
	case *syntax.DeclClause:
		s.assign(c.Args)
	case *syntax.FuncDecl:
		if c.Name != nil {
			s.functions[c.Name.Value] = c.Body
		}
	case *syntax.Block:
		s.list(c.Stmts)
	case *syntax.Subshell:
		s.without(nil).list(c.Stmts)
	case *syntax.IfClause:
		present, absent := s.condition(c.Cond...)
		s.list(c.Cond)
		s.without(absent).list(c.Then)
		if c.Else != nil {
			s.without(present).statement(&syntax.Stmt{Cmd: c.Else})
		}
	case *syntax.BinaryCmd:
		s.binary(c)
	default:
		syntax.Walk(c, func(node syntax.Node) bool {
			inner, ok := node.(*syntax.Stmt)
			if ok {
				s.statement(inner)
			}
			return !ok
		})
	}
}

func (s *shell) binary(c *syntax.BinaryCmd) {
	present, absent := s.condition(c.X)
	s.statement(c.X)
	switch {
	case c.Op == syntax.OrStmt && present != nil:
		s.without(present).statement(c.Y)
	case c.Op == syntax.AndStmt && absent != nil:
		s.without(absent).statement(c.Y)
	default:
		s.statement(c.Y)
	}
}

// condition returns the paths whose presence makes it hold, and those whose absence does.
// A condition that asks anything else, such as which file is newer, has none.
func (s *shell) condition(statements ...*syntax.Stmt) (present, absent []string) {
	if len(statements) != 1 {
		return nil, nil
	}
	var words []string
	switch c := statements[0].Cmd.(type) {
	case *syntax.CallExpr:
		words = s.words(c.Args)
	case *syntax.TestClause:
		words = []string{"test"}
		for test := c.X; test != nil; {
			unary, _ := test.(*syntax.UnaryTest)
			if word, ok := test.(*syntax.Word); ok {
				words = append(words, s.word(word))
			}
			if test = nil; unary != nil {
				words, test = append(words, unary.Op.String()), unary.X
			}
		}
	case *syntax.BinaryCmd:
		presentX, absentX := s.condition(c.X)
		presentY, absentY := s.condition(c.Y)
		switch {
		case presentX != nil && presentY != nil:
			present = slices.Concat(presentX, presentY)
		case absentX != nil && (absentY != nil || c.Op == syntax.AndStmt):
			absent = slices.Concat(absentX, absentY)
		}
	}
	if path, negated := s.tested(words); path != "" && negated {
		absent = []string{path}
	} else if path != "" {
		present = []string{path}
	}
	if statements[0].Negated {
		return absent, present
	}
	return present, absent
}

// tested returns the path outside the checkout whose existence a command tests.
func (s *shell) tested(words []string) (path string, negated bool) {
	if len(words) < 2 {
		return "", false
	}
	program, rest := words[0], slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word == "]" })
	switch program {
	case "[", "test":
		if negated = len(rest) > 0 && rest[0] == "!"; negated {
			rest = rest[1:]
		}
		if len(rest) == 2 && slices.Contains([]string{"-e", "-f", "-x", "-d", "-s", "-r", "-L", "-h"}, rest[0]) {
			path = rest[1]
		}
	case "ls", "stat", "mkdir":
		if negated = program == "mkdir"; !negated || len(rest) == 1 {
			path = words[len(words)-1]
		}
	case "command", "which", "type", "hash":
		path = s.onPath(words[len(words)-1])
	}
	return s.elsewhere(path), negated
}

func (s *shell) onPath(program string) string {
	for _, folder := range filepath.SplitList(s.variable("PATH")) {
		if path := filepath.Join(folder, program); filestat.Exists(path) {
			return path
		}
	}
	return program
}

// elsewhere returns a path that lies outside the checkout and is known, or attempt.InCache.
func (s *shell) elsewhere(path string) string {
	if outside.Within(path, s.env.Get("BISECTD_CACHE")) && filepath.IsAbs(path) {
		return attempt.InCache
	}
	if path == "" || strings.Contains(path, unknown) {
		return ""
	}
	if path = s.absolute(path); outside.Within(path, s.checkout) {
		return ""
	}
	return path
}

func (s *shell) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.dir, path)
}

func (s *shell) assign(assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name != nil && a.Value != nil {
			s.variables[a.Name.Value] = s.word(a.Value)
		}
	}
}

func (s *shell) variable(name string) string {
	if value, ok := s.variables[name]; ok {
		return value
	}
	if name == "PWD" {
		return s.dir
	}
	return s.env.Get(name)
}

func (s *shell) words(words []*syntax.Word) (texts []string) {
	for _, word := range words {
		// An unquoted variable may hold several.
		if _, bare := word.Parts[0].(*syntax.ParamExp); bare && len(word.Parts) == 1 {
			texts = append(texts, strings.Fields(s.word(word))...)
		} else {
			texts = append(texts, s.word(word))
		}
	}
	return texts
}

func (s *shell) word(word *syntax.Word) string {
	text, err := expand.Literal(&expand.Config{
		Env:       expand.FuncEnviron(s.variable),
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
		CmdSubst: func(w io.Writer, command *syntax.CmdSubst) error {
			var typed strings.Builder
			_ = syntax.NewPrinter().Print(&typed, &syntax.File{Stmts: command.Stmts}) // A Builder takes all.
			// It stays one word, also in a variable without quotes.
			_, err := io.WriteString(w, unknown+strings.Join(strings.Fields(typed.String()), unknown))
			return err
		},
	}, word)
	if err != nil {
		return unknown
	}
	return text
}

// call follows a command into the function or the script that it starts, and notes what it reads.
func (s *shell) call(words []string) {
	for len(words) > 1 && (slices.Contains([]string{"exec", "env", "time", "nice", "sudo"}, words[0]) || strings.Contains(words[0], "=")) {
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	if body := s.functions[words[0]]; body != nil {
		if s.follows(words[0]) {
			s.statement(body)
		}
		return
	}
	if words[0] == "cd" && len(words) > 1 {
		s.enter(words[1])
		return
	}
	if at := slices.Index(words, "-C"); at > 0 && at+1 < len(words) {
		inner := *s
		inner.enter(words[at+1])
		inner.call(slices.Delete(slices.Clone(words), at, at+2))
		return
	}
	program := filepath.Base(words[0])
	if program == "make" || program == "gmake" {
		s.make(words[1:])
		return
	}
	s.compiles(words)
	isShell := shellName.MatchString(program)
	switch inline := slices.IndexFunc(words, inlineFlag.MatchString); {
	case inline > 0 && inline+1 < len(words) && isShell:
		s.text(words[inline+1])
	case inline > 0 && inline+1 < len(words) && interpreterName.MatchString(program):
		s.program(words[inline+1])
	case isShell || interpreterName.MatchString(program):
		if at := slices.IndexFunc(words[1:], func(word string) bool { return !strings.HasPrefix(word, "-") }); at >= 0 {
			s.file(words[1+at], isShell)
		}
	case strings.Contains(words[0], "/"):
		s.file(words[0], false)
	}
}

// enter changes the folder. One that is not known is taken for the script's own, unless it is a new one.
func (s *shell) enter(folder string) {
	switch {
	case strings.Contains(folder, "mktemp"):
		s.dir = os.TempDir()
	case !strings.Contains(folder, unknown):
		s.dir = s.absolute(folder)
	}
}

func (s *shell) file(name string, isShell bool) {
	text := script.Read(s.dir, name)
	if isShell || strings.HasSuffix(name, ".sh") || shellLine.MatchString(text) {
		s.text(text)
	} else {
		s.program(text)
	}
}
