package format

import (
	"math/rand/v2"
	"strings"
	"testing"

	"bisectd/internal/measure"
)

func exampleNamed(t *testing.T, name string) string {
	t.Helper()
	for _, e := range examples(t) {
		if e.name == name {
			return e.file
		}
	}
	t.Fatalf("no example %s", name)
	return ""
}

func TestEachMarkHasABit(t *testing.T) {
	for mark, bit := range markBits {
		if bit == 0 || len(mark) > longestMark {
			t.Errorf("the mark %s can never be seen", mark)
		}
	}
}

func TestReportsCutShortSaySo(t *testing.T) {
	for _, c := range []struct{ example, cutBefore, want string }{
		{"wrk", "Requests/sec", "cut short before Requests/sec"},
		{"wrk", "MB\n", "ends before Transfer/sec"},
		{"ab", "Requests per second", "cut short before Requests per second"},
		{"ab", "  99%", "cut short in its tables"},
		{"pgbench", "tps = 382", "ends before its tps"},
		{"fio", "  cpu ", "jobs may be missing"},
		{"perf-stat", "   <not supported>", "events may be missing"},
		{"catch2", "26.7384 ns", `"push" is cut short`},
		{"catch2-xml", "</Catch2TestRun>", "cut short"},
		{"benchmarkdotnet", "153 |", "cut short"},
		{"divan", "│ 4.1 ms", "cut short"},
		{"asv", "two queues", "cut short"},
		{"tinybench", "│ 1       │", "cut short"},
		{"vitest", "±38.10%", "cut short"},
		{"benchmark-js", "ec ±1.00%", "cut short"},
		{"gungraun", "00|N/A                  (*********)\n|", "cut short"},
		{"tap-tape", "# subtracts", "tests may be missing"},
		{"tap-bats", "not ok", "planned 2 tests, and 1 were reported"},
	} {
		file, _, found := strings.Cut(exampleNamed(t, c.example), c.cutBefore)
		got, err := Parse(strings.NewReader(file))
		said := strings.Join(got.Notes, "\n")
		if err != nil {
			said = err.Error()
		}
		if !found || !strings.Contains(said, c.want) {
			t.Errorf("%s cut before %q says %q, want %q", c.example, c.cutBefore, said, c.want)
		}
	}
}

func TestLookalikesKeepTheirFormat(t *testing.T) {
	for text, want := range map[string]string{
		"ok\nok 200\nok then\n1..5\nlatency: 2 s\n":                           formatLines,
		"ok 1 file copied\nlatency: 2 s\n":                                    formatLines,
		"Instructions:  5\nduration: 2 s\nnumber of clients: 3\n":             formatLines,
		"transaction type: refund\nlatency: 2 s\n":                            formatLines,
		"Requests/sec: 900\nTransfer/sec: 2MB\n":                              formatLines,
		"[ 50%] - Building\n[100%] - main.o 12\nlatency: 2 s\n":               formatLines,
		"took,unit,name,rows,share\n12,ns,parse,1000,99.50\n":                 formatCSV,
		"| Method | Mean | StdDev |\n|---|---|---|\n| a | 0.9 | 0.1 |\n":      formatCSV,
		"ok  \texample.com/a\t0.1s\nok  \texample.com/b\t(cached)\n":          formatGoTest,
		`[{"name": "a", "unit": "s", "value": 1, "Samples": 3}]`:              formatActionBenchmark,
		`[{"Samples": 3}]` + "\n" + `{"jobs": [{"jobname": 1}]}` + "\nt: 2\n": formatLines,
	} {
		if got, err := Parse(strings.NewReader(text)); err != nil || got.Format != want {
			t.Errorf("%q is read as %q, %v; want %s", text, got.Format, err, want)
		}
	}
}

func TestRunsOfLoadToolsArePooledOnlyWhereAlike(t *testing.T) {
	for _, c := range []struct{ example, from, to, metric, other string }{
		{"wrk", "8080/b", "8080/c", "Requests/sec", "/c Requests/sec"},
		{"wrk", "2 connections", "9 connections", "Latency p99", "-c9 Latency p99"},
		{"ab", "/b\n", "/c\n", "Requests per second", "/c Requests per second"},
		{"perf-stat", "big.txt", "small.txt", "time elapsed", "small.txt time elapsed"},
		{"asv", "existing-py3.14", "existing-py3.9", "time_open", "py3.9 store.time_open"},
	} {
		file := exampleNamed(t, c.example)
		for text, want := range map[string]struct {
			query  string
			values int
		}{file + file: {c.metric, 2}, file + strings.ReplaceAll(file, c.from, c.to) + file: {c.other, 1}} {
			got, _ := outputOf(nil, text)
			if m, err := measure.Find(got.Measurements, want.query); err != nil || len(m.Values) != want.values {
				t.Errorf("%s: %q has %d values, %v; want %d", c.example, want.query, len(m.Values), err, want.values)
			}
		}
	}
}

func TestLinesKeptByGrepAreRead(t *testing.T) {
	got, err := outputOf(nil, "Requests per second:    1494.01 [#/sec] (mean)\nTime per request:       1.339 [ms] (mean)\n"+
		"Time per request:       0.669 [ms] (mean, across all concurrent requests)\n")
	expect(t, "format ab\nRequests per second = [1494.01] req/s, lower\nTime per request = [0.001339] s, higher\n"+
		"Time per request across all concurrent requests = [0.000669] s, higher\n", got, err)
	got, err = outputOf(nil, "1,07,msec,task-clock,1067273,100,00,0,007,CPUs utilized\n9,,cpu/event=0x3c,umask=0/u,1067273,100,00,,\n")
	expect(t, "format perf-stat\ntask-clock = [0.00107] s, higher\ntask-clock CPUs utilized = [0.007] , higher\ncpu/event=0x3c,umask=0/u = [9] , higher\n", got, err)
}

func TestPerfRowsThatCannotBeReadAreNoted(t *testing.T) {
	got, err := outputOf(nil, "5,,cycles,1067273,100,,\n7,,faults,many,100,,\n")
	if err != nil || len(got.Measurements) != 1 || len(got.Notes) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTAPOfOtherShapes(t *testing.T) {
	for text, want := range map[string]string{
		"1..1\nok 1 - a {\n    1..1\n    not ok - b\n}\n":                    "passed a\nfailed a/b\n",
		"1..1\nnot ok 1     padded\n":                                        "failed padded\n",
		"not ok\nok\n1..2\n":                                                 "failed test 1\npassed test 2\n",
		"ok\nok 200\n1..1\nok 1 a\nok\n":                                     "passed a\n",
		"ok 2 - b\nok 3 - c\n1..3\nok 1 - a\n":                               "passed b\npassed c\npassed a\n",
		"1..1\nok 1 - a\n1..1\nnot ok 1 - a\n":                               "failed a\n",
		"KTAP version 1\n1..1\n  KTAP version 1\n  1..1\n  ok 1 b\nok 1 a\n": "passed a/b\npassed a\n",
		"1..1\n# get: 2 s\nok 1 - get # time=3s\n":                           "get duration = [3] s, higher\nget = [2] s, higher\npassed get\n",
	} {
		got, err := Parse(strings.NewReader(text))
		expect(t, "format tap\n"+want, got, err)
	}
}

// spliced mixes the lines of examples, drops some and cuts others, which reaches a
// reader's rare states far sooner than changing bytes does.
func spliced(all []example, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var b strings.Builder
	for range 1 + random.IntN(3) {
		lines := strings.SplitAfter(all[random.IntN(len(all))].file, "\n")
		for _, line := range lines {
			switch at := random.IntN(len(line) + 1); random.IntN(20) {
			case 0:
			case 1:
				b.WriteString(line[:at] + "\n")
			case 2:
				b.WriteString(line[:at] + line[at+random.IntN(len(line)-at+1):])
			case 3:
				b.WriteString(lines[random.IntN(len(lines))] + line)
			default:
				b.WriteString(line)
			}
		}
	}
	return b.String()
}

func FuzzSplicedReports(f *testing.F) {
	all := examples(f)
	for seed := range uint64(300) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) { checkAnyText(t, spliced(all, seed)) })
}

func TestUnknownXMLIsNotReadAsLines(t *testing.T) {
	_, err := Parse(strings.NewReader("<?xml version=\"1.0\"?>\n<test-run><message>\nBut was: 2\n</message></test-run>\n"))
	expectRefusal(t, err, "this XML is in no known format")
}

func TestHeadingsLeaveTheDirectionAlone(t *testing.T) {
	got, err := outputOf(nil, "## a\nIPC: 2\n## b\nIPC: 3\n")
	expect(t, "format lines\na IPC = [2] , lower\nb IPC = [3] , lower\n", got, err)
}

func TestFioTerseLines(t *testing.T) {
	direction := func(iops, more string) string {
		return "8;4;" + iops + ";2000;0;0;0.0;0.0;0;0;0.0;0.0;" + strings.Repeat("0%=0;", 20) + "0;0;0.0;0.0;0;0;0.0%;0.0;0.0;" + more
	}
	const cpu, samples = "1.5%;2.5%;7;0;9;100.0%\n", "0;0;0;0.0;0.0;0;"
	for line, want := range map[string][]string{
		"2;log;0;0;" + direction("1", "") + direction("2", "") + direction("3", ""):                         {"read", "write", "trim"},
		"3;fio-3.33;log;0;0;" + direction("1", "") + direction("2", "") + direction("3", ""):                {"read", "write", "mixed"},
		"4;fio-3.33;log;0;0;" + direction("1", ""):                                                          {"mixed"},
		"5;fio-3.33;log;0;0;" + direction("1", samples) + direction("2", samples) + direction("3", samples): {"read", "write", "trim"},
	} {
		got, err := Parse(strings.NewReader(line + cpu))
		for i, name := range want {
			if m, _ := measure.Find(got.Measurements, "log "+name+" IOPS"); m.Value() != float64(i+1) {
				t.Errorf("version %c: %s is %v, %v", line[0], name, m.Values, err)
			}
		}
		_, err = Parse(strings.NewReader(line))
		expectRefusal(t, err, "cut short")
	}
}
