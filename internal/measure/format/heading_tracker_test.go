package format

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// valuesIn lists the measurements of a text, whose lines are separated by bars.
func valuesIn(t *testing.T, text string) string {
	t.Helper()
	r, err := outputOf(nil, strings.ReplaceAll(text, "|", "\n")+"\n")
	if err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, m := range r.Measurements {
		all = append(all, fmt.Sprint(m.Name, slices.Sorted(slices.Values(m.Values))))
	}
	return strings.Join(append(all, r.Gaps...), ", ")
}

func TestHeadingsTellNamesApart(t *testing.T) {
	for text, want := range map[string]string{
		"banner|get|  t: 1|  once: 5|put|  t: 2":                                      "get t[1], once[5], put t[2]",
		"get|t: 1|put|t: 2":                                                           "get t[1], put t[2]",
		"get|t: 1|t: 2||put|t: 3":                                                     "get t[1 2], put t[3]",
		"get|---|t: 1|put|---|t: 2":                                                   "get t[1], put t[2]",
		"# All|## get|t: 1|a log line|t: 2|## put|t: 3":                               "get t[1 2], put t[3]",
		"=== get ===|t: 1|=== put ===|t: 2|=== get ===|t: 3":                          "get t[1 3], put t[2]",
		"[get]|t = 1|[put]|t = 2":                                                     "get t[1], put t[2]",
		"get:|  small|    t: 1|  big|    t: 2|put:|  small|    t: 3":                  "get small t[1], get big t[2], put small t[3]",
		"Case: get|mode: fast|t: 1|Case: put|mode: fast|t: 2":                         "Case: get t[1], Case: put t[2]",
		"get|Results:|  t: 1||put|Results:|  t: 2":                                    "get t[1], put t[2]",
		"size 1|  t: 1|size 2|  t: 2":                                                 "size 1 t[1], size 2 t[2]",
		"threads: 1|t: 5|threads: 2|t: 3":                                             "threads[1 2], threads=1 t[5], threads=2 t[3]",
		"read: 5|  p99: 1|write: 6|  p99: 2":                                          "read[5], read p99[1], write[6], write p99[2]",
		"get|Round 1|  t: 1|Round 2|  t: 2|put|Round 1|  t: 3":                        "get t[1 2], put t[3]",
		"get, run 1|t: 1|put, run 1|t: 2|get, run 2|t: 3|put, run 2|t: 4":             "get t[1 3], put t[2 4]",
		"Warm-up|  t: 9|Round 1|  t: 1|Round 2|  t: 2":                                "Warm-up t[9], t[1 2]",
		"== Warm-up ==|t: 9|== Round 1 ==|t: 1|== Round 2 ==|t: 2":                    "Warm-up t[9], t[1 2]",
		"INFO get|INFO t: 1|INFO put|INFO t: 2":                                       "get t[1], put t[2]",
		"get|  t: 1|put|  t: NaN":                                                     "get t[1], put t",
		"get|  t: 1 s|put|  t: 2 B":                                                   "get t[1], put t[2]",
		"=== RUN   TestA|    a_test.go:3: t: 1|=== RUN   TestB|    a_test.go:9: t: 2": "TestA t[1], TestB t[2]",
	} {
		if got := valuesIn(t, text); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestRoundsAndLogsAreNoHeadings(t *testing.T) {
	for _, text := range []string{
		"banner|Round 1|  t: 1|Round 2|  t: 2",
		"banner|Round 1|t: 1|cleaning up|Round 2|t: 2",
		"banner|Iteration 0|t: 1|cleaning up|Iteration 1|t: 2",
		"--- run 1/2 ---|t: 1|--- run 2/2 ---|t: 2",
		"[1/2] get|  t: 1|[2/2] get|  t: 2",
		"#1|t: 1|#2|t: 2",
		"1st run|  t: 1|2nd run|  t: 2",
		"Trial #1 (seed 77)|  t: 1|Trial #2 (seed 12)|  t: 2",
		"listening on 127.0.0.1:4312|t: 1|listening on 127.0.0.1:5120|t: 2",
		"Started at 12:00:01|  t: 1|Started at 12:00:09|  t: 2",
		"t: 1|collecting garbage|t: 2",
		"banner|start|t: 1|done|start|t: 2|done",
		"[INFO] opened|  t: 1|[WARN] slow disk|  t: 2",
	} {
		if got := valuesIn(t, text); got != "t[1 2]" {
			t.Errorf("%s gives %s", text, got)
		}
	}
	var items strings.Builder
	for i := range 11_000 {
		fmt.Fprintf(&items, "processing item %d\n  t: 1\n", i)
	}
	if r, err := outputOf(nil, items.String()); err != nil || len(r.Measurements) != 1 || r.Measurements[0].Name != "t" || len(r.Measurements[0].Values) != 11_000 {
		t.Errorf("a log of items gives %d measurements, %v", len(r.Measurements), err)
	}
	if got := valuesIn(t, "   min: 1|median: 2|   min: 3|median: 4"); got != "min[1 3], median[2 4]" {
		t.Errorf("names that are aligned on the right give %s", got)
	}
}

func TestLinesOfOtherShapes(t *testing.T) {
	for text, want := range map[string]string{
		"latency average = 11 ms|tps = 896.5 (without connecting)":                         "latency average[0.011], tps[896.5]",
		"[INFO] wait=12ms|p99 (ms) = 4":                                                    "wait[0.012], p99[0.004]",
		"a: 2 ± 0.1 ms|b: 2 ms ± 3%|c: 2 [ms] (mean)|d: 2 ± 5%":                            "a[0.002], b[0.002], c[0.002], d[2]",
		"SHLVL=1|x == 5|x <= 5|x += 5|int x = 5;|--jobs=4|a=1 b=2|make -j 2 n=4|2 + 2 = 4": "",
	} {
		if got := valuesIn(t, text); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestProcessorsAreToldFromSizes(t *testing.T) {
	for text, want := range map[string]string{
		"BenchmarkGet/size-1024 1 1 sec/op":                           "BenchmarkGet/size-1024[1]",
		"BenchmarkGet/size-1024-8 1 1 sec/op":                         "BenchmarkGet/size-1024[1]",
		"BenchmarkGet/n-100 1 1 sec/op":                               "BenchmarkGet/n-100[1]",
		"BenchmarkGet/size-16|BenchmarkGet/size-16 1 1 sec/op":        "BenchmarkGet/size-16[1]",
		"BenchmarkGet/big|BenchmarkGet/big-100 1 1 sec/op":            "BenchmarkGet/big[1]",
		"BenchmarkGet-100 1 1 sec/op|BenchmarkPut/big-100 1 1 sec/op": "BenchmarkGet[1], BenchmarkPut/big[1]",
	} {
		if got := valuesIn(t, text); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}
