package executor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"bisectd/internal/runner/attempt"
)

// MaxEnvFile is the size of the largest BISECTD_ENV file.
const MaxEnvFile = 1 << 20

const dependencyVariable = "BISECTD_DEPENDENCY"

var assignment = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*=[^\x00]*$`)

// environment is the variables of an attempt. Of two with one name the later counts.
type environment struct {
	given    []string
	ordered  []string
	exported []string // by earlier phases, through BISECTD_ENV
	own      []string
	file     string
	hide     *strings.Replacer
}

func newEnvironment(order attempt.Order, place Place) (*environment, error) {
	e := &environment{given: slices.Concat(place.Environ, order.Env), ordered: order.Env, file: place.envFile()}
	e.given = slices.DeleteFunc(e.given, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(order.Unset, name) || name == dependencyVariable
	})
	var hide, reveal []string
	for _, name := range order.Secrets {
		value, ok := os.LookupEnv(name)
		if !ok {
			return nil, fmt.Errorf("secret %s is not set; export it where the attempt runs", name)
		}
		e.given = append(e.given, name+"="+value)
		if value != "" {
			// No variable holds a NUL, so nothing else is taken for a stand-in.
			standIn := "\x00" + name + "\x00"
			hide, reveal = append(hide, value, standIn), append(reveal, standIn, value)
		}
	}
	e.exported, e.hide = replaceIn(place.BuildEnv, strings.NewReplacer(reveal...)), strings.NewReplacer(hide...)
	e.own = []string{
		"PWD=" + place.Dir,
		"BISECTD_COMMIT=" + order.Commit,
		"BISECTD_TREE=" + order.Tree,
		"BISECTD_RUN=" + strconv.FormatInt(order.Run, 10),
		"BISECTD_SEED=" + strconv.FormatInt(order.Seed, 10),
		"BISECTD_CACHE=" + place.Cache,
		e.mark(),
	}
	if order.Dependency != "" {
		e.own = append(e.own, dependencyVariable+"="+filepath.Join(place.Dir, order.Dependency))
	}
	return e, nil
}

// storable returns the exported variables with a stand-in for each secret,
// which a later attempt replaces by the value that it has then.
func (e *environment) storable() []string { return replaceIn(e.exported, e.hide) }

func replaceIn(variables []string, replacer *strings.Replacer) []string {
	variables = slices.Clone(variables)
	for i, variable := range variables {
		variables[i] = replacer.Replace(variable)
	}
	return variables
}

func (p Place) envFile() string { return filepath.Join(p.Scratch, "env") }

// mark is a variable that only this attempt's processes have.
func (e *environment) mark() string { return "BISECTD_ENV=" + e.file }

func (e *environment) list() attempt.Variables { return slices.Concat(e.given, e.exported, e.own) }

// unusual returns the order's variables with names such as discovery.type, and
// bash's exported functions. They pass through a command line, which others can
// read, so secrets and other inherited variables are not among them.
func (e *environment) unusual() []string {
	return slices.DeleteFunc(slices.Clone(e.given), func(variable string) bool {
		asked := slices.Contains(e.ordered, variable) && strings.Contains(variable, "=")
		return !asked && !strings.HasPrefix(variable, "BASH_FUNC_") || assignment.MatchString(variable)
	})
}

// createFile writes the BISECTD_ENV file as the build left it.
func (e *environment) createFile() error {
	var text strings.Builder
	for _, variable := range e.exported {
		text.WriteString(variable + "\n")
	}
	return os.WriteFile(e.file, []byte(text.String()), 0o600)
}

// readFile takes in the BISECTD_ENV file, and returns the numbers of the lines that are not NAME=VALUE.
func (e *environment) readFile() (ignored []int, err error) {
	// A confined run could have a link lead to what it may not read itself.
	f, err := openRegular(func(name string, flags int, mode fs.FileMode) (*os.File, error) {
		return os.OpenFile(name, flags|syscall.O_NOFOLLOW, mode)
	}, e.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read BISECTD_ENV: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, MaxEnvFile+1))
	if err != nil {
		return nil, fmt.Errorf("read BISECTD_ENV: %w", err)
	}
	if len(text) > MaxEnvFile {
		return nil, fmt.Errorf("the BISECTD_ENV file is larger than %s; pass large values in files of their own", humanize.IBytes(MaxEnvFile))
	}
	exported := slices.Clone(e.exported)
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line = strings.TrimLeft(strings.TrimSuffix(line, "\r"), " \t")
		switch {
		case assignment.MatchString(line):
			exported = append(exported, line)
		case line != "" && line[0] != '#':
			ignored = append(ignored, i+1)
		}
	}
	e.exported = exported
	return ignored, nil
}
