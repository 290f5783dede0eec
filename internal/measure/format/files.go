package format

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/measure"
)

// InFile stands between a metric's name and the file that a part of its values came from.
const InFile = " in "

var (
	// fleetingInName matches what differs between the files of repeats: times, hashes and temporary names.
	fleetingInName = regexp.MustCompile(`\d{4}-?\d\d-?\d\d(?:[T_ -]?[\d:._-]+Z?)?|\btmp\.?\w{6,}|[0-9a-f]{8}-[0-9a-f-]{27}|[a-f]*\d[0-9a-f]{6,}`)
	wordInName     = regexp.MustCompile(`\pL+|\d+`)
)

// Parts returns, where files that are no repeats give one name, each file's values under
// a name of their own. The median of them all would hide a change in one.
func Parts(paths []string, reports []Report) Report {
	type occurrence struct {
		words []string
		measure.Measurement
	}
	byName := map[string][]occurrence{}
	var names []string
	for i, r := range reports {
		words := fileWords(paths[i])
		for _, m := range r.Measurements {
			if byName[m.Name] = append(byName[m.Name], occurrence{words, m}); len(byName[m.Name]) == 2 {
				names = append(names, m.Name)
			}
		}
	}
	var parts Report
	for _, name := range names {
		all := byName[name]
		if !slices.ContainsFunc(all, func(o occurrence) bool { return !slices.Equal(o.words, all[0].words) }) {
			continue
		}
		// The words that all start with are left out, as long as each keeps one.
		shared := 0
		for !slices.ContainsFunc(all, func(o occurrence) bool { return shared+1 >= len(o.words) || o.words[shared] != all[0].words[shared] }) {
			shared++
		}
		for _, o := range all {
			o.Name = measure.TidyName(name + InFile + cmp.Or(strings.Join(o.words[shared:], " "), "the rest"))
			parts.Measurements = append(parts.Measurements, o.Measurement)
		}
	}
	return join([]Report{parts})
}

// fileWords returns those of a path that say what it holds. A number counts only after a setting, as in size-16.
func fileWords(file string) (words []string) {
	all := wordInName.FindAllString(fleetingInName.ReplaceAllString(strings.TrimSuffix(file, path.Ext(file)), " "), -1)
	for i, word := range all {
		if !isDigit(word[0]) {
			words = append(words, word)
		} else if i > 0 && isSetting(all[i-1]) {
			words[len(words)-1] += "=" + word
		}
	}
	return words
}
