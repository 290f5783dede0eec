package detect

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/measure"
)

// nights returns 20 rows. At row 12, which follows a gap, latency rises by half and the rate falls.
func nights(format string) []string {
	var rows []string
	for i := range 20 {
		latency, rate := fmt.Sprint(200+i%3), fmt.Sprint(90+i%2)
		if i >= 12 {
			latency, rate = fmt.Sprint(300+i%3), fmt.Sprint(60+i%2)
		} else if i == 11 {
			latency = ""
		}
		rows = append(rows, fmt.Sprintf(format, i+1, i, latency, rate))
	}
	return rows
}

const (
	header = "date,commit,latency (ms),rate (req/s)\n"
	wide   = "2025-03-%02d,c%d,%s,%s\n"
)

func outline(t *testing.T, text string, options Options) string {
	t.Helper()
	result, err := Table(strings.NewReader(text), options)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, s := range result.Series {
		for _, c := range s.Changes {
			lines = append(lines, fmt.Sprintf("%s %d %s..%s %s %s", s.Name, c.Index, c.Previous, c.Commit, c.Status, c.Direction))
		}
	}
	return strings.Join(lines, "; ")
}

func TestTable(t *testing.T) {
	rows, backwards := nights(wide), nights(wide)
	slices.Reverse(backwards)
	shuffled := slices.Clone(rows)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(rows), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	reversed := func(format string) string {
		rows := nights(format)
		slices.Reverse(rows)
		return strings.Join(rows, "")
	}
	long := nights("2025-03-%02[1]d,c%[2]d,latency,%[3]s,ms\n2025-03-%02[1]d,c%[2]d,rate,%[4]s,req/s\n")
	for name, c := range map[string]struct {
		text    string
		options Options
		want    string
	}{
		"wide":         {header + strings.Join(rows, ""), Options{}, "latency 12 c10..c12 confirmed regression; rate 12 c11..c12 confirmed regression"},
		"recent":       {header + strings.Join(rows[:13], ""), Options{Metric: "lat"}, "latency 12 c10..c12 suspect regression"},
		"other way":    {header + strings.Join(rows, ""), Options{Metric: "rate", Worse: measure.Higher}, "rate 12 c11..c12 confirmed improvement"},
		"newest first": {header + strings.Join(backwards, ""), Options{Metric: "latency"}, "latency 7 c10..c12 confirmed regression"},
		"American":     {header + reversed("3/%d/2025,c%d,%s,%s\n"), Options{Metric: "latency"}, "latency 7 c10..c12 confirmed regression"},
		"either way":   {header + reversed("3/4/2025 %d:00,c%d,%s,%s\n"), Options{Metric: "latency"}, "latency 7 c10..c12 confirmed regression"},
		"run numbers":  {"build" + header[len("date"):] + reversed("%d,c%d,%s,%s\n"), Options{Metric: "latency"}, "latency 7 c10..c12 confirmed regression"},
		"shuffled":     {header + strings.Join(shuffled, ""), Options{Metric: "latency"}, fmt.Sprintf("latency %d c10..c12 confirmed regression", slices.Index(shuffled, rows[12]))},
		"long":         {"date,commit,metric,value,unit\n" + strings.Join(long, ""), Options{}, "latency 24 c10..c12 confirmed regression; rate 25 c11..c12 confirmed regression"},
	} {
		if got := outline(t, c.text, c.options); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const text = "metric,value,unit\na,1,s\n"
	for want, c := range map[string]struct {
		text    string
		options Options
	}{
		`line 3: "a" is in "B" here and in "s" above`: {text + "a,1,MB\n", Options{}},
		"may be 1 February or 2 January":              {"date,v\n1/2/2025,1\n2/1/2025,2\n", Options{}},
		"those reported are a":                        {text, Options{Metric: "b"}},
		"must be higher or lower":                     {text, Options{Worse: "up"}},
	} {
		if _, err := Table(strings.NewReader(c.text), c.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
