package measure

import (
	"math"
	"testing"
)

func TestParseQuantity(t *testing.T) {
	for _, c := range []struct {
		text  string
		value float64
		base  string
	}{
		{"2.63 s", 2.63, "s"},
		{"44.6 ns/op", 4.46e-8, "s"},
		{"2,5ms", 0.0025, "s"},
		{"−1.5e3 µs", -0.0015, "s"},
		{"3 Sec.", 3, "s"},
		{".5", 0.5, ""},
		{"1,234.5", 1234.5, ""},
		{"1.234,5", 1234.5, ""},
		{"1.234.567", 1234567, ""},
		{"12,34,567", 1234567, ""},
		{"1\u202f234,5 MB", 1.2345e9, "B"},
		{"1'234", 1234, ""},
		{"0,123", 0.123, ""},
		{"2 GiB", 2 << 30, "B"},
		{"8 Mbps", 1e6, "B/s"},
		{"120 pods per minute", 2, "pods/s"},
		{"3 ops/ms", 3000, "ops/s"},
		{"5/s", 5, "/s"},
		{"1m30s", 90, "s"},
		{"250 m", 250, "m"},
		{"12.5%", 12.5, "%"},
		{"3 allocs/op", 3, "allocs/op"},
	} {
		q, ok := ParseQuantity(c.text)
		if got := q.Unit.Convert(q.Value(DecimalPoint)); !ok || got != c.value || q.Unit.Base != c.base {
			t.Errorf("Parse(%q) = %v %q, %v; want %v %q", c.text, got, q.Unit.Base, ok, c.value, c.base)
		}
	}
}

func TestParseLeavesWhatIsNoQuantity(t *testing.T) {
	for _, text := range []string{"", "-", "1.2.3", "2025-03-01", "12:30", "12ab", "3 files left", "info", "nano", "1,2,3", "10.0.0.1", "1e999", "3/4"} {
		if q, ok := ParseQuantity(text); ok {
			t.Errorf("Parse(%q) = %+v", text, q)
		}
	}
}

func TestThreeDigitsAfterOneMarkHaveTwoReadings(t *testing.T) {
	q, _ := ParseQuantity("1,234")
	if q.Unsettled != DecimalComma || q.Value(DecimalComma) != 1.234 || q.Value(DecimalPoint) != 1234 {
		t.Errorf("got %+v", q)
	}
}

func TestFromName(t *testing.T) {
	for name, want := range map[string][2]string{
		"latency (ms)":     {"latency", "s"},
		"rate [req/s]":     {"rate", "req/s"},
		"rss_kb":           {"rss_kb", "B"},
		"items_per_second": {"items_per_second", "items/s"},
		"latency_min":      {"latency_min", ""},
		"latency (p99)":    {"latency (p99)", ""},
		"variant B":        {"variant B", ""},
		"ms":               {"ms", ""},
	} {
		if got, unit := UnitFromName(name); [2]string{got, unit.Base} != want {
			t.Errorf("FromName(%q) = %q, %q; want %q", name, got, unit.Base, want)
		}
	}
}

func TestWorse(t *testing.T) {
	for c, want := range map[[2]string]Direction{
		{"latency", "s"}: Higher, {"scheduled", "pods/s"}: Lower, {"http errors", "/s"}: Higher,
		{"throughput", ""}: Lower, {"throughput test", "s"}: Higher, {"score", ""}: Higher,
	} {
		if got := WorseFor(c[0], c[1]); got != want {
			t.Errorf("Worse(%q) = %s", c, got)
		}
	}
}

func TestHuman(t *testing.T) {
	for _, c := range []struct {
		value      float64
		base, want string
	}{
		{2.634, "s", "2.63 s"}, {8.7e-7, "s", "870 ns"}, {0.9997, "s", "1 s"}, {-0.02, "s", "-20 ms"}, {18000, "s", "5 h"}, {0, "s", "0 s"},
		{1.2e6, "B", "1.2 MB"}, {3e9, "B/s", "3 GB/s"}, {95, "pods/s", "95 pods/s"}, {3.4e6, "ops/s", "3.4M ops/s"},
		{12345, "", "12345"}, {999.9, "", "1000"}, {12.5, "%", "12.5%"}, {math.NaN(), "s", "NaN s"},
	} {
		if got := Human(c.value, c.base); got != c.want {
			t.Errorf("Human(%v, %q) = %q, want %q", c.value, c.base, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1,234.5 ms", "1 234", "-inf", "1m30s", "5 a per b", "x (ms)"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		UnitFromName(text)
		q, ok := ParseQuantity(text)
		if ok && q.Unsettled == 0 && math.Float64bits(q.Value(DecimalPoint)) != math.Float64bits(q.Value(DecimalComma)) {
			t.Errorf("%q has two readings and no unsettled mark", text)
		}
	})
}
