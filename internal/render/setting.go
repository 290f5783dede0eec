package render

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/plain"
)

// Setting says `CACHE (good: “on”, bad: “off”)`.
func Setting(s api.Setting) string {
	return fmt.Sprintf("%s (good: %s, bad: %s)", s.Name, SettingValue(s.Good), SettingValue(s.Bad))
}

// SettingValue quotes a value, or says that there is none.
func SettingValue(value *string) string {
	if value == nil {
		return "unset"
	}
	return "“" + plain.Line(*value) + "”"
}

// withSettings says in which settings a run differs from the older end.
func withSettings(settings []string) string {
	const most = 2
	last := len(settings) - 1
	if last >= most {
		return fmt.Sprintf("with %s changed, up to %s", Count(len(settings), "setting"), plain.Short(settings[last]))
	}
	names := make([]string, len(settings))
	for i, setting := range settings {
		names[i] = plain.Short(setting)
	}
	return "with " + strings.Join(names, " and ")
}

// SuspectNoun is the word for what a bisection chooses among.
func SuspectNoun(b api.Bisection) string {
	switch {
	case b.RangeSettings == 0:
		return "commit"
	case b.RangeCommits == 0:
		return "setting"
	}
	return "suspect"
}

// Extent says "40 commits", "5 settings" or "40 commits and 5 settings".
func Extent(commits, settings int) string {
	switch {
	case settings == 0:
		return Count(commits, "commit")
	case commits == 0:
		return Count(settings, "setting")
	}
	return Count(commits, "commit") + " and " + Count(settings, "setting")
}

// Searched says what a bisection chooses among, and where that lies, with its ends as hash gives them.
func Searched(b api.Bisection, hash func(string) string) string {
	extent := Extent(b.RangeCommits, b.RangeSettings)
	if b.Good == b.Bad {
		return extent + " on " + hash(b.Bad)
	}
	return fmt.Sprintf("%s between good %s and bad %s", extent, hash(b.Good), hash(b.Bad))
}

// SideSettings says in which settings a side differs from A, if in any.
func SideSettings(s api.Side) string { return Changes(api.Run{Variation: s.Variation}) }

// Untested tells of the values between a culprit's good and bad one, if there are any.
func Untested(c api.Culprit) string {
	if c.Setting == nil || len(c.Suspects) == 1 {
		return ""
	}
	return Count(len(c.Suspects)-1, "value") + " that cannot be tested, and may be the first to show it"
}
