package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/bisect/advise"
	"bisectd/internal/detect"
	"bisectd/internal/job"
	"bisectd/internal/measure/format"
	"bisectd/internal/record"
	"bisectd/internal/render"
	"bisectd/internal/runner/attempt"
	"bisectd/migrations"
)

// released holds what has been promised. With -update the tests add to it, and never take away.
const released = "testdata/released/"

// keep fails if a released line is no longer true, or a true one is not yet listed.
func keep(t *testing.T, file string, current []string) {
	t.Helper()
	text, _ := os.ReadFile(released + file)
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range missing(listed, current) {
		t.Errorf("released, and now gone or changed: %s", line)
	}
	added := missing(current, listed)
	if len(added) > 0 && !*update {
		t.Errorf("%s lacks %d lines, such as %q; add them with: go test ./cmd/bisectd -run Released -update", file, len(added), added[0])
	} else if len(added) > 0 {
		writeFile(t, released+file, strings.Join(slices.Compact(slices.Sorted(slices.Values(append(listed, added...)))), "\n")+"\n")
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
		lines = append(lines, cmd.CommandPath())
		for count := range 5 {
			if cmd.ValidateArgs(make([]string, count)) == nil {
				lines = append(lines, fmt.Sprintf("%s takes %s", cmd.CommandPath(), render.Count(count, "argument")))
			}
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s", cmd.CommandPath(), f.Name, f.Value.Type()))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", cmd.CommandPath(), f.Shorthand, f.Name))
			}
		})
	}
	statuses := map[string]exitStatus{"an error": exitError, "bad usage": exitUsage, "an unexpected better": exitUnexpected}
	maps.Copy(statuses, stateStatus)
	for state, status := range statuses {
		lines = append(lines, fmt.Sprintf("exit %d for %s", int(status), state))
	}
	keep(t, "commands.txt", lines)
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

// TestReleasedJSON covers what is printed and what is stored. What the API sends is in its own document.
func TestReleasedJSON(t *testing.T) {
	shapes := shapes{}
	for _, document := range []any{
		api.Bisection{}, api.Comparison{}, api.RunDetail{}, api.Diagnosis{}, advise.Answer{}, format.Report{}, detect.Result{},
		job.Spec{}, job.Conditions{}, record.Standing{}, record.History{}, record.Reading{}, attempt.Order{}, attempt.Result{},
	} {
		shapes.describe(reflect.TypeOf(document))
	}
	keep(t, "json.txt", slices.Collect(maps.Keys(shapes)))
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

// shapes holds a line for each field of some types.
type shapes map[string]bool

func (s shapes) describe(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return "time"
	case kind == reflect.Pointer:
		return s.describe(t.Elem()) + " or null"
	case t.Implements(reflect.TypeFor[json.Marshaler]()) && kind != reflect.Struct:
		return t.String()
	case kind == reflect.Slice || kind == reflect.Array:
		return "list of " + s.describe(t.Elem())
	case kind == reflect.Map:
		return "map of " + s.describe(t.Elem())
	case kind != reflect.Struct:
		return strings.TrimRight(kind.String(), "0123456789")
	}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		s[fmt.Sprintf("%s %s: %s", t, name, s.describe(field.Type))] = true
		// Both omitempty and string change what a reader finds.
		if options == "" {
			s[fmt.Sprintf("%s %s is always there", t, name)] = true
		}
	}
	return t.String()
}

func TestReleasedAPI(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Idle: true})
	document := servertest.Call[map[string]any](s, "GET", "/openapi.json", nil)
	current := promised("", map[string]any{"paths": document["paths"], "schemas": document["components"].(map[string]any)["schemas"]})

	var earlier struct {
		Paths      any
		Components struct{ Schemas any }
	}
	text, _ := os.ReadFile(released + "openapi.json")
	_ = json.Unmarshal(text, &earlier) // An empty file promises nothing.
	listed := promised("", map[string]any{"paths": earlier.Paths, "schemas": earlier.Components.Schemas})
	for _, line := range missing(listed, current) {
		t.Errorf("released, and now gone or changed: %s", line)
	}
	added := missing(current, listed)
	for _, line := range added {
		if newlyRequired(line, listed) {
			t.Errorf("released requests lack what is now required: %s", line)
		}
	}
	if len(added) > 0 && !*update {
		t.Errorf("openapi.json lacks %q; add it with: go test ./cmd/bisectd -run Released -update", added[0])
	} else if len(added) > 0 && !t.Failed() {
		delete(document, "servers")
		text, _ := json.MarshalIndent(document, "", " ")
		writeFile(t, released+"openapi.json", string(text)+"\n")
	}
}

// requirement finds the operation or the schema of which a fact demands something.
var requirement = regexp.MustCompile(`^ (?:(paths \S+ \S+) (?:parameters \S+|requestBody(?: .*)?)|schemas (\S+)) required = `)

// newlyRequired says that a new fact demands more of a request that was released.
func newlyRequired(fact string, listed []string) bool {
	match := requirement.FindStringSubmatch(fact)
	if match == nil || strings.HasSuffix(fact, " = false") {
		return false
	}
	if schema := match[2]; schema != "" {
		return isSent(schema, listed)
	}
	return slices.ContainsFunc(listed, func(line string) bool { return strings.HasPrefix(line, " "+match[1]+" ") })
}

// isSent says that a request's body holds a schema, at any depth.
func isSent(schema string, listed []string) bool {
	return slices.ContainsFunc(listed, func(line string) bool {
		if !strings.HasSuffix(line, "$ref = #/components/schemas/"+schema) {
			return false
		}
		place := strings.Fields(line)
		return slices.Contains(place, "requestBody") || place[0] == "schemas" && place[1] != schema && isSent(place[1], listed)
	})
}

// promised flattens a part of an OpenAPI document into its facts, without its prose.
func promised(path string, node any) (lines []string) {
	switch node := node.(type) {
	case nil:
	case map[string]any:
		for key, value := range node {
			prose := slices.Contains([]string{"description", "summary", "title", "examples", "tags"}, key) && !strings.HasSuffix(path, " properties")
			if !prose {
				lines = append(lines, promised(path+" "+key, value)...)
			}
		}
	case []any:
		for _, item := range node {
			name := ""
			if parameter, ok := item.(map[string]any); ok && parameter["name"] != nil {
				name = fmt.Sprint(" ", parameter["name"])
			}
			lines = append(lines, promised(path+name, item)...)
		}
	default:
		lines = []string{fmt.Sprint(path, " = ", node)}
	}
	return lines
}
