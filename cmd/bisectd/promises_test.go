package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"bisectd/internal/api"
	"bisectd/internal/bisect/advise"
	"bisectd/internal/detect"
	"bisectd/internal/job"
	"bisectd/internal/measure/format"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/migrations"
)

// released holds what the releases showed their users and stored. What is new
// since is not promised, and joins it only with -release.
const released = "testdata/released/"

var releasing = flag.Bool("release", false, "add all that is new to what is released")

// keep fails if a released line is no longer true.
func keep(t *testing.T, file string, current []string) {
	t.Helper()
	text, err := os.ReadFile(released + file)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range missing(strings.Split(strings.TrimSpace(string(text)), "\n"), current) {
		t.Errorf("released, and now gone or changed: %s", line)
	}
	if *releasing && !t.Failed() {
		writeFile(t, released+file, strings.Join(slices.Compact(slices.Sorted(slices.Values(current))), "\n")+"\n")
	}
}

func missing(wanted, present []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(line string) bool { return slices.Contains(present, line) })
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestReleasedMigrations(t *testing.T) {
	names, _ := fs.Glob(migrations.Files, "*.sql")
	var lines []string
	for _, name := range names {
		content, _ := migrations.Files.ReadFile(name)
		lines = append(lines, name+" "+job.Digest(content))
	}
	keep(t, "migrations.txt", lines)
}

func TestReleasedCommands(t *testing.T) {
	var lines []string
	root := newRoot()
	for _, cmd := range append(leaves(root), root) {
		path := cmd.CommandPath()
		lines = append(lines, path)
		for count, words := range []string{"0 arguments", "1 argument", "2 arguments", "3 arguments", "4 arguments"} {
			if cmd.ValidateArgs(make([]string, count)) == nil {
				lines = append(lines, path+" takes "+words)
			}
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Hidden {
				return
			}
			line := path + " --" + f.Name
			if f.NoOptDefVal == "" {
				line += " VALUE"
			}
			if lines = append(lines, line); f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", path, f.Shorthand, f.Name))
			}
		})
	}
	keep(t, "commands.txt", lines)
}

// TestReleasedExitStatuses runs a transcript that passed at the release.
func TestReleasedExitStatuses(t *testing.T) {
	params := scriptParams(t, "")
	params.Files = []string{released + "exit-statuses.txtar"}
	testscript.Run(t, params)
}

// TestReleasedVariables holds each variable that the manual names to the code that reads or sets it.
func TestReleasedVariables(t *testing.T) {
	inManual, inCode := namesIn(t, "../../docs", ".md", `(BISECTD_[A-Z_]+)`), namesIn(t, "../..", ".go", `"(BISECTD_[A-Z_]+)[="]`)
	keep(t, "variables.txt", slices.DeleteFunc(inManual, func(name string) bool { return !slices.Contains(inCode, name) }))
}

// namesIn returns what a pattern's group matches in the files below a folder, without tests.
func namesIn(t *testing.T, folder, extension, pattern string) (names []string) {
	files, err := doublestar.FilepathGlob(folder + "/**/*" + extension)
	if err != nil {
		t.Fatal(err)
	}
	name := regexp.MustCompile(pattern)
	for _, file := range files {
		if text, _ := os.ReadFile(file); !strings.HasSuffix(file, "_test.go") {
			for _, match := range name.FindAllSubmatch(text, -1) {
				names = append(names, string(match[1]))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// TestReleasedAction covers the inputs and outputs of action.yml.
func TestReleasedAction(t *testing.T) {
	var action struct {
		Inputs, Outputs map[string]struct{ Required bool }
	}
	text, err := os.ReadFile("../../action.yml")
	if err := errors.Join(err, yaml.Unmarshal(text, &action)); err != nil {
		t.Fatal(err)
	}
	var lines, required []string
	for name, input := range action.Inputs {
		if lines = append(lines, "input "+name); input.Required {
			required = append(required, name)
		}
	}
	for name := range action.Outputs {
		lines = append(lines, "output "+name)
	}
	keep(t, "action.txt", append(lines, fmt.Sprint("requires ", slices.Sorted(slices.Values(required)))))
}

// TestReleasedOutput covers the JSON that only commands print. The rest is the API's.
func TestReleasedOutput(t *testing.T) {
	keep(t, "printed.txt", shapes(map[string]any{
		"advise": advise.Answer{}, "parse": format.Report{}, "detect": detect.Result{}, "doctor": api.Diagnosis{},
	}))
}

// TestReleasedDocuments covers the keys of stored JSON, of which a dump holds only some.
func TestReleasedDocuments(t *testing.T) {
	lines := shapes(map[string]any{
		"job": job.Spec{}, "conditions": job.Conditions{}, "order": attempt.Order{}, "result": attempt.Result{},
		"standing": record.Standing{}, "history": record.History{}, "reading": record.Reading{},
	})
	// Stored documents need only be read.
	keep(t, "stored.txt", slices.DeleteFunc(lines, func(line string) bool {
		return strings.HasSuffix(line, alwaysThere) || strings.HasSuffix(line, neverNull)
	}))
}

// TestReleasedQuestion sends advise every key that it was released with.
func TestReleasedQuestion(t *testing.T) {
	for _, question := range []string{
		`{"last": 9, "kind": "pass_fail", "deterministic": true, "runs": [{"at": 0, "failed": false}]}`,
		`{"last": 9, "kind": "metric", "worse": "lower", "min_effect": "5%", "confidence": 0.9, "max_runs": 50, "min_runs": 2, "slots": 2, "build_cost": 1.5,
		  "runs": [{"at": 0, "value": 2.6, "member": "east", "reused": true}, {"at": 3, "skip": true}, {"at": 9, "timed_out": true}],
		  "in_flight": [5], "untestable": [{"first": 1, "last": 2}], "hints": [[6, 7]], "reverted": [{"first": 4, "last": 5}]}`,
	} {
		if _, err := advise.Ask([]byte(question)); err != nil {
			t.Errorf("released, and now refused: %v", err)
		}
	}
}

const (
	alwaysThere = " is always there"
	neverNull   = " is never null"
)

// shapes says what stands at each key path of some documents.
func shapes(documents map[string]any) (lines []string) {
	for name, document := range documents {
		lines = append(lines, keysOf(name, reflect.TypeOf(document))...)
	}
	return lines
}

func keysOf(path string, object reflect.Type, outer ...reflect.Type) (lines []string) {
	if slices.Contains(outer, object) { // A dependency may hold another.
		return nil
	}
	outer = append(outer, object)
	for _, field := range reflect.VisibleFields(object) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		// Both omitempty and string change what a reader finds.
		if lines = append(lines, shapeOf(path+"."+name, field.Type, outer...)...); options == "" {
			lines = append(lines, path+"."+name+alwaysThere)
		}
	}
	return lines
}

func shapeOf(path string, t reflect.Type, outer ...reflect.Type) []string {
	is := func(what string) []string { return []string{path + " is " + what, path + neverNull} }
	switch kind, zero := t.Kind(), reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return is("a time")
	case t == reflect.TypeFor[job.Metrics](): // It is a list only where it was given as one.
		return is("a string")
	case kind == reflect.Pointer:
		return missing(shapeOf(path, t.Elem(), outer...), []string{path + neverNull})
	case kind == reflect.Slice || kind == reflect.Array:
		return append(shapeOf(path+"[]", t.Elem(), outer...), path+" is a list")
	case kind == reflect.Map:
		return append(shapeOf(path+".*", t.Elem(), outer...), path+" is an object")
	case kind == reflect.Struct && len(keysOf(path, t, outer...)) > 0:
		return append(keysOf(path, t, outer...), is("an object")...)
	case t.Implements(reflect.TypeFor[json.Marshaler]()):
		return []string{path}
	case kind == reflect.String:
		return is("a string")
	case kind == reflect.Bool:
		return is("a boolean")
	case zero.CanInt() || zero.CanUint():
		return is("an integer")
	case zero.CanFloat():
		return is("a number")
	}
	return []string{path}
}
