package schedule

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

var leadingDays = regexp.MustCompile(`^([0-9.]{1,20})d([0-9].*)?$`)

// ParseDuration reads a length of time such as 90m, 2d or 1d 12h. A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ReplaceAll(text, " ", "")
	if days := leadingDays.FindStringSubmatch(text); days != nil {
		// Adding the days as hours 24 times leaves fractions and overflow to package time.
		text = strings.Repeat(days[1]+"h", 24) + days[2]
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return 0, errors.New("write a duration with its unit, as 30s, 90m, 12h or 2d")
	}
	return length, nil
}
