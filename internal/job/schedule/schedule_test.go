package schedule

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func at(t *testing.T, text string) time.Time {
	t.Helper()
	instant, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		t.Fatal(err)
	}
	return instant
}

func TestTicks(t *testing.T) {
	// All times are in UTC. In 2026 New York's clocks jump on 8 March at 07:00, and go back on 1 November at 06:00.
	for _, c := range []struct {
		name, line, from string
		want             []string
	}{
		{"UTC by default", "30 2 * * *", "2026-01-01 02:30", []string{"2026-01-02 02:30"}},
		{"as it is typed", "  TZ=Asia/Kolkata\t@daily ", "2026-01-01 00:00", []string{"2026-01-01 18:30"}},
		{"a skipped time ticks at the jump", "CRON_TZ=America/New_York 30 2 * * *", "2026-03-07 08:00", []string{"2026-03-08 07:00", "2026-03-09 06:30"}},
		{"skipped times become one", "CRON_TZ=America/New_York 0,30 2,3 * * *", "2026-03-08 00:00", []string{"2026-03-08 07:00", "2026-03-08 07:30"}},
		{"a repeated time ticks once", "CRON_TZ=America/New_York 30 1 * * *", "2026-11-01 00:00", []string{"2026-11-01 05:30", "2026-11-02 06:30"}},
		{"nor is it ticked after a restart", "CRON_TZ=America/New_York 30 1 * * *", "2026-11-01 06:10", []string{"2026-11-02 06:30"}},
		{"every hour keeps its pace", "CRON_TZ=America/New_York 15 * * * *", "2026-11-01 05:00", []string{"2026-11-01 05:15", "2026-11-01 06:15", "2026-11-01 07:15"}},
		{"a skipped midnight", "CRON_TZ=America/Santiago @daily", "2026-09-05 12:00", []string{"2026-09-06 04:00", "2026-09-07 03:00"}},
		{"a jump of half an hour", "CRON_TZ=Australia/Lord_Howe 15 2 * * *", "2026-10-03 00:00", []string{"2026-10-03 15:30", "2026-10-04 15:15"}},
		{"Sunday as 7", "0 0 * * 6-7", "2026-01-01 00:00", []string{"2026-01-03 00:00", "2026-01-04 00:00", "2026-01-10 00:00"}},
		{"a step up to 7", "0 0 * * 1-7/3", "2026-01-01 00:00", []string{"2026-01-04 00:00", "2026-01-05 00:00", "2026-01-08 00:00"}},
		{"a range up to Sunday by name", "0 0 * * Sat-Sun", "2026-01-01 00:00", []string{"2026-01-03 00:00", "2026-01-04 00:00", "2026-01-10 00:00"}},
		{"either field of days", "0 0 2 * 1", "2026-01-01 00:00", []string{"2026-01-02 00:00", "2026-01-05 00:00"}},
		{"both, if the dates start with a star", "30 2 */2 * 1", "2026-01-01 00:00", []string{"2026-01-05 02:30", "2026-01-19 02:30", "2026-02-09 02:30"}},
		{"both, if the weekdays do", "0 0 1-7 * */7", "2026-01-01 00:00", []string{"2026-01-04 00:00", "2026-02-01 00:00"}},
		{"either, if a star comes later", "0 0 1,* * 1", "2026-01-01 00:00", []string{"2026-01-02 00:00"}},
		{"a leap day that is a Sunday", "0 0 29 2 */7", "2026-01-01 00:00", []string{"2032-02-29 00:00", "2060-02-29 00:00"}},
		{"a leap day", "0 0 29 2 *", "2026-01-01 00:00", []string{"2028-02-29 00:00", "2032-02-29 00:00"}},
		{"an interval", "@every 1h 30m", "2026-01-01 00:10", []string{"2026-01-01 01:40", "2026-01-01 03:10"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			line, err := Parse(c.line)
			if err != nil {
				t.Fatal(err)
			}
			// The server's own zone has no say.
			now := at(t, c.from).In(time.FixedZone("elsewhere", -9*3600))
			var got []string
			for range c.want {
				now = line.Next(now, now)
				got = append(got, now.UTC().Format("2006-01-02 15:04"))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestMissedTicksBecomeOneAndKeepTheirPhase(t *testing.T) {
	for _, text := range []string{"@every 6h", "0 3,9,15,21 * * *"} {
		line, _ := Parse(text)
		if got := line.Next(at(t, "2026-01-01 03:00"), at(t, "2026-01-20 10:00")); !got.Equal(at(t, "2026-01-20 15:00")) {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for line, want := range map[string]string{
		"CRON_TZ=UTC":              "gives no time",
		"TZ=UTC TZ=UTC":            "gives no time",
		" ":                        "gives no time",
		"CRON_TZ=Mars/Base @daily": "names no time zone",
		"CRON_TZ=Local @daily":     "names no time zone",
		"0 0 30 2 *":               "never ticks",
		"0 0 31 4,6 *":             "never ticks",
		"@every -1h":               "a second or more",
		"@every 10ms":              "a second or more",
		"@every 2w":                "@every 2d",
		"nightly please":           "five fields",
		"0 0 2 * * *":              "five fields",
		"61 * * * *":               "61",
	} {
		if _, err := Parse(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, line := range []string{"CRON_TZ=Pacific/Apia 30 2 * * 1-7", "@every 2s", "*/5 * * * *", ", , , , ,", "@weekly"} {
		f.Add(line, uint32(1_325_000_000))
	}
	f.Fuzz(func(t *testing.T, text string, seconds uint32) {
		now := time.Unix(int64(seconds/2), 0)
		if line, err := Parse(text); err == nil && !line.Next(now, now).After(now) {
			t.Errorf("%q ticks at %v after %v", text, line.Next(now, now), now)
		}
	})
}

func TestADurationMayStartWithDays(t *testing.T) {
	for text, want := range map[string]time.Duration{"2d": 48 * time.Hour, "1.5d": 36 * time.Hour, "1d 12h": 36 * time.Hour, "90m": 90 * time.Minute} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%s is %v: %v", text, got, err)
		}
	}
	for _, text := range []string{"", "d", "2", "-1d", "1d-2h", "1h2d", "1d2", "2days", "999999d"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}
