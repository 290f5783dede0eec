package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/refusal"
)

// example is a file in testdata, with the outline of what it holds.
type example struct{ name, file, want string }

func examples(tb testing.TB) []example {
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		tb.Fatalf("no examples: %v", err)
	}
	var all []example
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			tb.Fatal(err)
		}
		all = append(all, example{strings.TrimSuffix(filepath.Base(path), ".txtar"), string(archive.Files[0].Data), string(archive.Files[1].Data)})
	}
	return all
}

func outline(r Report) string {
	var b strings.Builder
	fmt.Fprintln(&b, "format", r.Format)
	if r.Commit != "" {
		fmt.Fprintln(&b, "commit", r.Commit)
	}
	for _, m := range r.Measurements {
		fmt.Fprintf(&b, "%s = %v %s, %s\n", m.Name, m.Values, m.Unit, m.Worse)
	}
	for _, t := range r.Tests {
		fmt.Fprintln(&b, t.Status, t.Name)
	}
	for _, name := range r.Gaps {
		fmt.Fprintln(&b, "gap", name)
	}
	for _, note := range r.Notes {
		fmt.Fprintln(&b, "note", note)
	}
	return b.String()
}

func expect(t *testing.T, want string, got Report, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, outline(got)); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*refusal.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}

// logLines hold no result, and look as much like one as they can.
const logLines = "[INFO] starting\n{\"level\":\"info\",\"msg\":\"hello\",\"status\":\"ok\",\"errorType\":\"\"}\n{\nnot JSON after all\n<html>\nBenchmarks follow\nat 12:30:45 on host:80\n"

func TestEveryFormatAsPeopleSaveIt(t *testing.T) {
	forms := map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"byte order mark":  func(s string) string { return "\uFEFF" + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"no last line end": strings.TrimSpace,
		"empty lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n\n") },
		"colour":           func(s string) string { return "\x1b[1m" + strings.ReplaceAll(s, "\n", "\x1b[0m\n\x1b[32m") },
		"no-break spaces":  func(s string) string { return strings.ReplaceAll(s, "  ", " \u00a0") },
		"log lines":        func(s string) string { return logLines + s + logLines },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	}
	for _, e := range examples(t) {
		for name, form := range forms {
			t.Run(e.name+"/"+name, func(t *testing.T) {
				got, err := Parse(strings.NewReader(form(e.file)))
				expect(t, e.want, got, err)
			})
		}
	}
}

func TestEveryFormatAsOutput(t *testing.T) {
	for _, e := range examples(t) {
		t.Run(e.name, func(t *testing.T) {
			o := NewOutput(nil)
			if _, err := io.Copy(o, iotest.OneByteReader(strings.NewReader(logLines+e.file+logLines))); err != nil {
				t.Fatal(err)
			}
			got, err := o.Report()
			expect(t, e.want, got, err)
		})
	}
}

func TestDocumentsCutAnywhereAreRefused(t *testing.T) {
	for _, e := range examples(t) {
		if !strings.Contains(" asv-json benchmarkdotnet-json catch2-xml fio-json gungraun-json junit jmh k6 hyperfine google-benchmark k8s-data-items pytest-benchmark action-benchmark ", " "+e.name+" ") {
			continue
		}
		for n := len(strings.TrimSpace(e.file)) - 1; n > 0; n -= 7 {
			if got, err := Parse(strings.NewReader(e.file[:n])); err == nil {
				t.Errorf("%s cut after %q gave\n%s", e.name, e.file[max(0, n-30):n], outline(got))
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for file, want := range map[string]string{
		" \n":                                             "empty",
		"Dear reader,\nhello.\n":                          "Kubernetes perf data",
		"\x89PNG\r\n\x1a\n\x00":                           "the known formats",
		"\n{\"latency\": 2}\n":                            "line 2: this JSON is in no known format",
		"{\n\"dataItems\": [\n{}":                         "line 3: the JSON that starts on line 1 is cut short",
		"{\"dataItems\": [\nKilled\nlatency: 2 s\n":       `line 2: the JSON that starts on line 1 is cut short or damaged at "Killed"`,
		`{"dataItems": [{"unit": 5}]}`:                    "cannot be number",
		"\n<testsuite>\n<testcase>\n</a></testsuite>\n":   "line 4: the JUnit XML is damaged",
		"BenchmarkA 10 5 ns/op\nBenchmarkB 10 12":         "line 2: the benchmark's result is cut short",
		"BenchmarkA 10 5 ns/op\nBenchmarkB 10 12 ns/":     "line 2: the benchmark's result is cut short",
		"a time:   [1 ns 2 ns 3 ns]\nb time:   [1 ns 2":   "line 2: the benchmark's result is cut short",
		"# TYPE a_b gauge\na_b 1\na_b{c=\"d":              "line 3: the Prometheus sample is cut short",
		`{"Action":"run","Package":"a","Test":"TestA"}`:   "cut short while tests of a are running",
		`{"status":"error","errorType":"x","error":"oh"}`: "the query failed: oh",
		"size: 2 s\nsize: 3 MB\n":                         `"size" is reported in B and in s`,
		"a: 5\nrows: 1,234\n":                             "line 2: 1,234 may mean 1.2340 or 1234",
		"commit,v\na,1\nb,2\nc,x y\n":                     `line 4, column "v"`,
		strings.Repeat("[", 1000):                         "nests deeper than 200 levels",
		strings.Repeat("<testsuite>", 1000):               "nests deeper than 200 levels",
	} {
		_, err := Parse(strings.NewReader(file))
		expectRefusal(t, err, want)
	}
}

func TestOnlyRowsMakeATable(t *testing.T) {
	for text, want := range map[string]bool{
		"Results\n" + strings.Repeat("p99 latency: 2 ms\n", 100):              false,
		"commit,v,subject\n" + strings.Repeat("3f2a91c,2,fix: a leak\n", 100): true,
		"host: east\nkernel: new\ncommit v\n3f2a91c 2\n":                      true,
	} {
		if got := isTable([]byte(text)); got != want {
			t.Errorf("%.60q: a table is %v, want %v", text, got, want)
		}
	}
}

func TestFileSizeIsLimited(t *testing.T) {
	_, err := io.ReadAll(&sizeLimiter{strings.NewReader("12345"), 4})
	expectRefusal(t, err, "larger than 256 MiB")
}

func TestOneDecimalCommaSettlesTheFile(t *testing.T) {
	got, err := Parse(strings.NewReader("a: 1,234 s\nb: 1.234\nc: 2,5\n"))
	expect(t, "format lines\na = [1.234] s, higher\nb = [1234] , higher\nc = [2.5] , higher\n", got, err)
}

func TestDocumentsOnOneLongLine(t *testing.T) {
	const n = 10_000
	var list, suite strings.Builder
	for i := range n {
		fmt.Fprintf(&list, `{"name": "a, b %d", "unit": "s", "value": %d.5}, `, i, i)
		fmt.Fprintf(&suite, `<testcase name="a, b %d" time="%d.5"/>`, i, i)
	}
	for _, file := range []string{"[" + list.String() + "]", "<testsuite>" + suite.String() + "</testsuite>"} {
		got, err := Parse(strings.NewReader(file))
		if err != nil || len(got.Measurements) != n {
			t.Fatalf("%d measurements, %v", len(got.Measurements), err)
		}
		for i, m := range got.Measurements {
			if m.Name != fmt.Sprint("a, b ", i) || m.Value() != float64(i)+0.5 {
				t.Fatalf("measurement %d is %+v", i, m)
			}
		}
	}
}

func TestNamesAreText(t *testing.T) {
	long := strings.Repeat("é", measure.MaxName)
	got, err := Parse(strings.NewReader(`[{"name":"a\u0000\u001b[31m\nb","unit":"s","value":1},{"name":"` + long + `1","unit":"s","value":1},{"name":"` + long + `2","unit":"s","value":1}]`))
	if err != nil || len(got.Measurements) != 3 || got.Measurements[0].Name != "a b" || len(got.Measurements[1].Name) > measure.MaxName {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestWriteJSONDecodesToTheReport(t *testing.T) {
	for _, e := range examples(t) {
		want, err := Parse(strings.NewReader(e.file))
		var out bytes.Buffer
		var got Report
		err = errors.Join(err, want.WriteJSON(&out), json.Unmarshal(out.Bytes(), &got))
		expect(t, e.want, got, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, e := range examples(f) {
		f.Add(e.file)
	}
	f.Fuzz(checkAnyText)
}

// checkAnyText holds for whatever a file or an output may be.
func checkAnyText(t *testing.T, file string) {
	parsed, err := Parse(strings.NewReader(file))
	if _, ok := errors.AsType[*refusal.Error](err); err != nil && !ok {
		t.Fatalf("not a refusal: %v", err)
	}
	streamed, err := outputOf(nil, file)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range []Report{parsed, streamed} {
		seen := map[string]bool{}
		for _, m := range r.Measurements {
			if v := m.Value(); seen[m.Name] || m.Name == "" || m.Name != plain.Text(m.Name) || math.IsNaN(v) || math.IsInf(v, 0) {
				t.Fatalf("bad or repeated: %+v", m)
			}
			seen[m.Name] = true
		}
	}
}
