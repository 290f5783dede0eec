package profile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
)

func folded(t *testing.T, lines ...string) *Profile {
	p, err := Read([]byte(strings.Join(lines, "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestGrowthIsPutWhereItArises(t *testing.T) {
	before := []string{"main;parse;lex 5000", "main;render;escape 1000", "main;walk;visit;walk 1000"}
	for name, c := range map[string]struct{ added, want string }{
		"in a leaf":           {"main;render;escape 900", "[{escape 1000 1900 [render main]}]"},
		"in a new function":   {"main;render;check 900", "[{check 0 900 [render main]}]"},
		"in several callees":  {"main;render;a 300\nmain;render;b 200", "[{render 1000 1500 [main]} {a 0 300 [render main]} {b 0 200 [render main]}]"},
		"in a recursion":      {"main;walk;visit;walk 900", "[{walk 1000 1900 [main]}]"},
		"within the sampling": {"main;parse;lex 200", "[]"},
		"deep in a library":   {"main;render;sort.Sort;sort.quick;sort.less 900", "[{sort.less 0 900 [render main]}]"},
	} {
		if got := fmt.Sprint(Grown(folded(t, before...), folded(t, append(before, c.added)...))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestFoldedStacksAsToolsAndEditorsSaveThem(t *testing.T) {
	want := "[{<module> (app.py) 7} {work (app.py) 5}]"
	for _, text := range []string{
		"<module> (app.py:9);work (app.py:3) 4\n<module> (app.py:9);work (app.py:4) 1\n<module> (app.py:10) 2\n",
		"\ufeff<module> (app.py);work (app.py) 5\r\n\r\n 3\r\n<module> (app.py) 2",
	} {
		if got := fmt.Sprint(folded(t, text).Hot()); got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestOtherTextIsNoProfile(t *testing.T) {
	for _, text := range []string{"", "latency 12\n", "name;value\nput;12\n", "1;2 3\n", "puts 12; gets 30\n", "a;b: 3\n", "main;f 3\nmain;g"} {
		if _, err := Read([]byte(text)); !errors.Is(err, ErrNotOne) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

var held [][]byte

//go:noinline
func hoard() { held = append(held, make([]byte, 64<<20)) }

func allocations(t *testing.T) []byte {
	runtime.GC()
	runtime.GC()
	var written bytes.Buffer
	if err := pprof.Lookup("allocs").WriteTo(&written, 0); err != nil {
		t.Fatal(err)
	}
	return written.Bytes()
}

func TestTheRuntimesOwnProfilesAreRead(t *testing.T) {
	first := allocations(t)
	hoard()
	second := allocations(t)
	before, err1 := Read(first)
	after, err2 := Read(second)
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	grown := Grown(before, after)
	if after.Kind != "alloc_space" || after.Measure().Base != "B" || len(grown) == 0 || !strings.HasSuffix(grown[0].Function, ".hoard") || grown[0].After < 64<<20 {
		t.Errorf("in %s of %s, these grew: %v", after.Unit, after.Kind, grown)
	}
	if _, err := Read(second[:len(second)/2]); err == nil || !strings.Contains(err.Error(), "finished writing") {
		t.Errorf("one that is cut short gives %v", err)
	}
}

func TestAProfileThatUnpacksPastTheLimitIsRefused(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(slices.Repeat([]byte{0}, MaxBytes+1)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	if _, err := Read(packed.Bytes()); err == nil || !strings.Contains(err.Error(), "more than 32 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestAShortProfileStillGivesALead(t *testing.T) {
	before, after := folded(t, "main;parse 10", "main;write 10"), folded(t, "main;parse 20", "main;write 11")
	if grown, leads := Grown(before, after), Leads(before, after); len(grown) > 0 || len(leads) != 1 || leads[0].Function != "parse" {
		t.Errorf("it is sure of %v, and has the leads %v", grown, leads)
	}
}
