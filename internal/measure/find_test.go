package measure_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

func named(names ...string) []measure.Measurement {
	measurements := make([]measure.Measurement, len(names))
	for i, name := range names {
		measurements[i].Name = name
	}
	return measurements
}

func TestFind(t *testing.T) {
	all := named("latency", "latency_p99", "a.BenchmarkGet B/op", "a.BenchmarkGet", "a.BenchmarkGetAll", "a.BenchmarkGetAll B/op",
		"Resource=pods Verb=GET Perc50", "Resource=pods Verb=GET Perc99")
	for query, want := range map[string]string{
		"latency": "latency", "Latency": "latency", "p99": "latency_p99",
		"BenchmarkGet": "a.BenchmarkGet", "Get": "a.BenchmarkGet", "BenchmarkGet-8": "a.BenchmarkGet", "BenchmarkGet ns/op": "a.BenchmarkGet",
		"BenchmarkGet-8 B/op": "a.BenchmarkGet B/op", "All": "a.BenchmarkGetAll", "perc99 pods": "Resource=pods Verb=GET Perc99",
	} {
		if got, err := measure.Find(all, query); got.Name != want {
			t.Errorf("Find(%q) = %q, %v; want %q", query, got.Name, err, want)
		}
	}
	_, err := measure.Find(all, "pods")
	expectRefusal(t, err, `"pods" fits 2 metrics`)
	if errors.Is(err, measure.ErrAbsent) {
		t.Error("an ambiguous name is not absent")
	}
}

func TestAPartOfABuiltInNameIsNoMetric(t *testing.T) {
	for query, want := range map[string]string{"ratio": "", "rss": "max_rss", "Duration": "duration", "at": "latency"} {
		if found, err := measure.Find(named("duration", "max_rss", "latency"), query); found.Name != want || errors.Is(err, measure.ErrAbsent) != (want == "") {
			t.Errorf("%s gives %q, %v", query, found.Name, err)
		}
	}
	_, err := measure.Find(named("duration"), "ratio")
	expectRefusal(t, err, "those reported are duration")
}

func TestFindListsTheNearestNames(t *testing.T) {
	var names []string
	for i := range 100 {
		names = append(names, fmt.Sprint("row ", i))
	}
	_, err := measure.Find(named(append(names, "latency")...), "lattency")
	expectRefusal(t, err, "those reported are latency, row 0,")
	expectRefusal(t, err, "and 89 more")
	if !errors.Is(err, measure.ErrAbsent) {
		t.Error("not ErrAbsent")
	}
}

func TestFindTest(t *testing.T) {
	all := []measure.Test{{Name: "a.TestGet/no_key"}, {Name: "a.TestGet"}, {Name: "a.TestGetAll"}, {Name: "a.TestPut/x"}, {Name: "a.TestPut"}, {Name: "tests.test_io.test_read"}}
	for query, want := range map[string]string{
		"TestGet": "a.TestGet", "Put": "a.TestPut", "TestGet/no key": "a.TestGet/no_key", "test_io.py::test_read": "tests.test_io.test_read",
	} {
		if got, err := measure.FindTest(all, query); got.Name != want {
			t.Errorf("FindTest(%q) = %q, %v; want %q", query, got.Name, err, want)
		}
	}
}

func expectRefusal(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*refusal.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}
