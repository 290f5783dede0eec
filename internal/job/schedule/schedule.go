// Package schedule says when a cron line ticks. It reads no clock.
//
// A line is in UTC unless it starts with CRON_TZ=ZONE, so that servers agree.
// A time of day that the clocks skip ticks when they jump, and one that comes
// twice ticks the first time. A line for every hour keeps its pace throughout.
package schedule

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/robfig/cron/v3"

	"bisectd/internal/refusal"
)

const example = "write five fields, as in `30 2 * * *` or `CRON_TZ=Europe/Paris 30 2 * * 1-5`, or @daily, @hourly or `@every 6h`"

// Schedule is a line that ticks again and again.
type Schedule struct {
	// every is set for @every, and fields for anything else.
	every  time.Duration
	fields cron.SpecSchedule
}

// Parse reads a cron line or a descriptor, and refuses one that never ticks.
func Parse(line string) (Schedule, error) {
	refuse := func(cause string) (Schedule, error) {
		return Schedule{}, refusal.Invalid("schedule", "schedule %.100q %s", line, cause)
	}
	words, zone := strings.Fields(line), time.UTC
	if len(words) > 0 {
		if name, ok := strings.CutPrefix(strings.TrimPrefix(words[0], "CRON_"), "TZ="); ok {
			var err error
			if zone, err = time.LoadLocation(name); err != nil || zone == time.Local {
				return refuse("names no time zone; give one such as CRON_TZ=America/New_York")
			}
			words = words[1:]
		}
	}
	switch {
	case len(words) == 0 || strings.Contains(words[0], "="):
		return refuse("gives no time; " + example)
	case words[0] == "@every":
		every, err := ParseDuration(strings.Join(words[1:], ""))
		if err != nil || every < time.Second {
			return refuse("needs a duration of a second or more, as in `@every 90m` or `@every 2d`")
		}
		return Schedule{every: every}, nil
	case len(words) == 5:
		words[4] = sundayAsZero(words[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(words, " "))
	fields, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return refuse("is not valid (" + err.Error() + "); " + example)
	}
	if fields.Location = zone; len(words) == 5 {
		fields.Dom, fields.Dow = starred(fields.Dom, words[2]), starred(fields.Dow, words[4])
	}
	if nextMatch(*fields, time.Unix(0, 0)).IsZero() {
		return refuse("never ticks; give a day that its month has")
	}
	return Schedule{fields: *fields}, nil
}

// starred marks a field of days as cron does, by its first character alone. A day must
// match both fields if either is marked, as */2 is, and otherwise one of them.
func starred(days uint64, field string) uint64 {
	const star = 1 << 63 // The parser's mark
	if strings.IndexAny(field, "*?") == 0 {
		return days | star
	}
	return days &^ star
}

var (
	weekdayNumbers = strings.NewReplacer("-sun", "-7", "sun", "0", "mon", "1", "tue", "2", "wed", "3", "thu", "4", "fri", "5", "sat", "6")
	untilSunday    = regexp.MustCompile(`^(?:0*([0-7])-)?0*7(?:/0*([1-9]\d?))?$`)
)

// sundayAsZero spells out the weekdays that end on 7, which crontabs allow and the parser does not.
func sundayAsZero(weekdays string) string {
	var parts []string
	for part := range strings.SplitSeq(strings.ToLower(weekdays), ",") {
		match := untilSunday.FindStringSubmatch(weekdayNumbers.Replace(part))
		if match == nil || part == "sun-sun" || part == "0-sun" {
			parts = append(parts, part)
			continue
		}
		first, _ := strconv.Atoi(cmp.Or(match[1], "7")) // Both are digits.
		step, _ := strconv.Atoi(cmp.Or(match[2], "1"))
		for day := first; day <= 7; day += step {
			parts = append(parts, strconv.Itoa(day%7))
		}
	}
	return strings.Join(parts, ",")
}

// nextMatch looks further than the parser's five years, since a date may take 40 to fall on a weekday again.
func nextMatch(fields cron.SpecSchedule, after time.Time) (match time.Time) {
	for range 9 {
		if match = fields.Next(after); !match.IsZero() {
			break
		}
		after = after.AddDate(5, 0, 0)
	}
	return match
}

// Next returns the first tick after now. Since is any tick up to now, or the
// time at which the schedule began; @every counts from there.
func (s Schedule) Next(since, now time.Time) time.Time {
	if s.every > 0 {
		return now.Add(s.every - now.Sub(since)%s.every)
	}
	const everyHour = 1<<24 - 1
	if s.fields.Hour&everyHour == everyHour {
		return nextMatch(s.fields, now)
	}
	// What a clock on the wall shows is written as a time in UTC, which has no jumps.
	zone, onWall := s.fields.Location, s.fields
	onWall.Location = time.UTC
	for wall := now.Add(offset(now, zone)); ; {
		wall = nextMatch(onWall, wall)
		if tick := firstShowing(wall, zone); tick.After(now) || wall.IsZero() {
			return tick
		}
	}
}

// firstShowing returns when a zone's clocks first reach or pass a time.
func firstShowing(wall time.Time, zone *time.Location) time.Time {
	const day = 24 * time.Hour
	before, after := offset(wall.Add(-day), zone), offset(wall.Add(day), zone)
	for _, ahead := range []time.Duration{before, after} {
		if instant := wall.Add(-ahead); offset(instant, zone) == ahead {
			return instant
		}
	}
	jump, _ := wall.Add(-before).In(zone).ZoneBounds()
	return jump.UTC()
}

func offset(instant time.Time, zone *time.Location) time.Duration {
	_, seconds := instant.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
