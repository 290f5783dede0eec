package table

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"bisectd/internal/refusal"
)

func readAll(text string) ([]Row, error) {
	r, err := NewReader(strings.NewReader(text))
	var rows []Row
	for err == nil {
		var row Row
		if row, err = r.Read(); err == nil {
			rows = append(rows, row)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

// outline writes rows as "commit name=value unit ...", separated by semicolons.
func outline(t *testing.T, text string) string {
	t.Helper()
	rows, err := readAll(text)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, row := range rows {
		line := row.Commit
		for _, c := range row.Cells {
			line += fmt.Sprintf(" %s=%v%s", c.Name, c.Value, c.Unit)
		}
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "; ")
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "commit,latency (s),count\nabc,2.5,12345\ndef,0.75,987\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":            clean,
		"byte order mark":  "\uFEFF" + clean,
		"UTF-16":           utf16,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"no last line end": strings.TrimSpace(clean),
		"tabs":             strings.ReplaceAll(clean, ",", "\t"),
		"trailing commas":  strings.ReplaceAll(clean, "\n", ",\n"),
		"German":           "commit;latency (s);count\nabc;2,5;12.345\ndef;0,75;987\n",
		"grouped":          "commit,latency (s),count\nabc,2.5,\"12,345\"\ndef,0.75,987\n",
		"units in cells":   "commit,latency,count\nabc,2.5 s,12345\ndef,750ms,987\n",
		"row of units":     "commit,latency,count\n,ms,-\nabc,2500,12345\ndef,750,987\n",
		"title":            "Nightly results, main, all\nRuns,2\n,,\n\n" + clean + ",,\nTotal,3.25,13332\nExported by a script\n",
		"repeated header":  "commit,latency (s),count\nabc,2.5,12345\n\ncommit,latency (s),count\ndef,0.75,987\n",
		"colour":           "\x1b[1mcommit,latency (s),count\x1b[0m\nabc,\x1b[31m2.5\x1b[0m,12345\ndef,0.75,987\n",
		"full width":       "commit,latency （s）,count\nabc,２．５,12345\ndef,0.75,987\n",
		"Markdown":         "| commit | latency (s) | count |\n|---|--:|--:|\n| abc | 2.5 | 12345 |\n| def | 0.75 | 987 |\n",
		"other columns":    ",commit,note,latency (s),count,id\n0,abc,\"slow,\nagain\",2.5,12345,7\n1,def,fine,0.75,987,8\n",
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := outline(t, text), "abc latency=2.5s count=12345; def latency=0.75s count=987"; got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestShapes(t *testing.T) {
	for text, want := range map[string]string{
		"1.5\n2\ndone in time\n":                                    "value=1.5; value=2",
		"value\n1,5\n2,25\n":                                        "value=1.5; value=2.25",
		"commit,v\na,\nb,n/a\nc,NaN\nd,Inf\ne,1\n":                  "a v=NaN; b v=NaN; c v=NaN; d v=NaN; e v=1",
		"commit   v\nabc  1\ndef 22\n":                              "abc v=1; def v=22",
		"name,threads,score,unit\na,4,2,ms\n":                       "a=0.002s",
		"run,v\n1,5\n2,7\n":                                         "v=5; v=7",
		"commit,time\na,2.5\n":                                      "a time=2.5",
		"commit,status\na,pass.\nb,FAILED\n":                        "a status=0failures; b status=1failures",
		"sha,metric,value,unit\na,rss,2,kB\na,p99,3,ms\n":           "a rss=2000B; a p99=0.003s",
		"command,mean,max\nls,1,2\n":                                "ls mean=1 ls max=2",
		"what,v\n3f2a91c,1\n77ab282,2\n":                            "3f2a91c v=1; 77ab282 v=2",
		"commit,v\n1234567,1\n12e4567,2\n":                          "1234567 v=1; 12e4567 v=2",
		"commit,v,v\na,1,2\n":                                       "a v=1 v #2=2",
		"commit,v\na,300\nb,101.288\nc,9.514\n":                     "a v=300; b v=101.288; c v=9.514",
		"v\n300\n101.288\n99.514\n":                                 "v=300; v=101.288; v=99.514",
		"commit,time\na,45001\nb,44950\n":                           "a time=45001; b time=44950",
		"name,mean [ms]\nls,2 ± 0.5\n":                              "ls mean=0.002s",
		"commit,metric,value\na,total,1\nTotal,,1\n,Total,1\n,,1\n": "a total=1",
		"date,v\n2025-03-01,1\nMedian,1\nTotal (1 run),1\n":         "v=1",
		"commit,v\nabc,1\n":                                         "abc v=1",
		"commit,a,b\nx,1,2\nwarning, and a log line\ny,3,4":         "x a=1 b=2; y a=3 b=4",
	} {
		if got := outline(t, text); got != want {
			t.Errorf("%q:\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestColumnThatStartsLate(t *testing.T) {
	rows, err := readAll("commit,old,new\n" + strings.Repeat("a,1,\n", sampleRows+10) + "b,1,5 ms\n")
	if err != nil {
		t.Fatal(err)
	}
	if last := rows[len(rows)-1].Cells; len(last) != 2 || last[1] != (Cell{"new", "s", "higher", 0.005}) {
		t.Errorf("got %+v", last)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                                             "no table found",
		"commit,v\n":                                   "no table found",
		"commit,a,b\nx,1,2\ny,3":                       "line 3 has 2 cells and the header has 3",
		"commit,a,b\nx,1,2\ny":                         "line 3 has 1 cells",
		"commit,a\nx,1\nz,2\ny,3,5\n":                  "line 4 has 3 cells and the header has 2; put quotes",
		"commit,a\nx,1\nz,2\ny,about 3\n":              `line 4, column "a": "about 3" is not a number`,
		"commit,a\nx,1 s\ny,2 MB\n":                    `line 3, column "a": "2 MB" does not convert`,
		"commit;a\nx;1,234\n":                          "1,234 may mean 1.2340 or 1234",
		"commit;a\nx;987\ny;1.034\n":                   "line 3, column \"a\": 1.034 may mean",
		"commit,a\nw,1\n\"x,1\ny,2\nz,3\n":             "line 3: a quote is never closed",
		"commit,a\nx,1\n" + strings.Repeat("y", 3<<20): "longer than 1 MiB",
	} {
		_, err := readAll(text)
		if _, ok := errors.AsType[*refusal.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{"commit,v\na,1\n", "t\n\na;b (ms)\n1,5;2\n", "name\tvalue\tunit\nx\t1\tms\n", "|a|\n|-|\n|1|", "1\n2\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows, err := readAll(text)
		if _, ok := errors.AsType[*refusal.Error](err); err != nil && !ok {
			t.Fatalf("not a refusal: %v", err)
		}
		for _, row := range rows {
			for _, c := range row.Cells {
				if math.IsInf(c.Value, 0) {
					t.Fatalf("infinite: %+v", c)
				}
			}
		}
	})
}

func TestOutcomesAmongNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"commit,name,value\na,latency,2 s\na,heap,5 B\na,TestA,fail\n":   "a latency=2s; a heap=5B; a TestA=1failures",
		"commit,name,value\na,TestA,pass\na,TestB,fail\na,latency,2 s\n": "a TestA=0failures; a TestB=1failures; a latency=2s",
	} {
		if got := outline(t, text); got != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
	for _, text := range []string{"commit,latency\na,2\nb,3\nc,timeout\n", "commit,latency\na,fail\nb,fail\nc,2.5\n"} {
		if _, err := readAll(text); err == nil || !strings.Contains(err.Error(), "line 4") || !strings.Contains(err.Error(), "a column of their own") {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
