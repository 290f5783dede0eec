package job

import (
	"regexp"
	"strconv"
	"strings"

	"bisectd/internal/refusal"
)

var (
	placeholder = regexp.MustCompile(`\{\{([^{}"]*)\}\}`)
	abbreviated = regexp.MustCompile(`^commit:([1-9][0-9]?)$`)
)

// Placeholders returns the names that text holds as {{name}}.
func Placeholders(text string) []string {
	var names []string
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		names = append(names, strings.TrimSpace(match[1]))
	}
	return names
}

// Fill replaces each {{name}} in text by its value. {{commit:7}} is the start of {{commit}}.
func Fill(text string, value func(name string) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.TrimSpace(strings.Trim(match, "{}"))
		if digits := abbreviated.FindStringSubmatch(name); digits != nil {
			length, _ := strconv.Atoi(digits[1]) // The expression allows only digits.
			commit := value("commit")
			return commit[:min(length, len(commit))]
		}
		return value(name)
	})
}

func namesCommit(name string) bool { return name == "commit" || abbreviated.MatchString(name) }

// validPlaceholders refuses a name that is neither the commit nor matched by others.
func validPlaceholders(key, text string, others *regexp.Regexp, choices string) error {
	for _, name := range Placeholders(text) {
		if !namesCommit(name) && !others.MatchString(name) {
			return refusal.Invalid(key, "%s holds {{%.60s}}, which stands for nothing; write %s", key, name, choices)
		}
	}
	return nil
}
