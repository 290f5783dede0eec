package measure

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"bisectd/internal/refusal"
)

// ErrAbsent is matched by the error of a query that fits no name.
var ErrAbsent = errors.New("no name fits")

// absentError is a refusal that is also ErrAbsent.
type absentError struct{ error }

func (e absentError) Unwrap() []error { return []error{e.error, ErrAbsent} }

// listed is how many names an error lists.
const listed = 12

// printedAs matches what `go test` prints after a benchmark's name, and names leave out.
var printedAs = regexp.MustCompile(`^(.+?)(-\d+)?(?:[ /:]+(?:ns/op|sec/op|time)|( .+))?$`)

// Find returns the measurement with this whole name, or the only one that it is
// a part of. A benchmark's bare name means its time.
//
// A built-in metric takes its name or a word of it. Every pass has them, so
// "ratio" would otherwise mean duration wherever a run failed to report its own.
func Find(measurements []Measurement, query string) (Measurement, error) {
	names := make([]string, len(measurements))
	for i, m := range measurements {
		names[i] = m.Name
	}
	at, err := choose("metric", names, query, Shortened(query))
	if err != nil {
		return Measurement{}, err
	}
	return measurements[at], nil
}

// Shortened returns a Go benchmark's name without the number at its end. On one
// processor, Get/size-16 is reported so wherever it is the only benchmark.
func Shortened(name string) string { return printedAs.ReplaceAllString(name, "$1$3") }

// FindTest returns the test with this whole name, or the only one that it is a
// part of. A parent's bare name means the parent, not its subtests.
func FindTest(tests []Test, query string) (Test, error) {
	names := make([]string, len(tests))
	for i, t := range tests {
		names[i] = t.Name
	}
	// Go writes the spaces of a subtest's name as underscores, and JUnit reports write pytest's :: as a dot.
	at, err := choose("test", names, query, strings.NewReplacer(" ", "_", ".py::", ".", "::", ".").Replace(query))
	if err != nil {
		return Test{}, err
	}
	return tests[at], nil
}

// fits lists the ways in which a query fits a name, the closest first.
var fits = []func(name, query string) bool{
	func(name, query string) bool { return name == query },
	strings.EqualFold,
	endsWithPart,
	func(name, query string) bool { return endsWithPart(name, "Benchmark"+query) },
	strings.Contains,
	func(name, query string) bool {
		name = strings.ToLower(name)
		return !slices.ContainsFunc(strings.Fields(strings.ToLower(query)), func(word string) bool { return !strings.Contains(name, word) })
	},
}

// endsWithPart reports whether the name is the query after a package, a class or a parent.
func endsWithPart(name, query string) bool {
	before, ok := strings.CutSuffix(name, query)
	last, _ := utf8.DecodeLastRuneInString(before)
	return ok && (before == "" || last == '.' || last == '/' || last == ':')
}

// onlyGrazes reports whether the name is built in, and the query holds something else than its words.
func onlyGrazes(name, query string) bool {
	words := strings.Fields(strings.ReplaceAll(strings.ToLower(query), "_", " "))
	return BuiltIn(name) && slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(strings.Split(name, "_"), word) })
}

// choose returns the index of the name that a query means, in either spelling.
func choose(field string, names []string, query, respelled string) (int, error) {
	query = strings.TrimSpace(query)
	if query == "" {
		return 0, refusal.Invalid(field, "the %s has no name; give a whole name, or a part that fits only one", field)
	}
	for _, fit := range fits {
		for _, spelling := range slices.Compact([]string{query, respelled}) {
			found := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !fit(name, spelling) || field == "metric" && onlyGrazes(name, spelling) })
			if len(found) == 0 {
				continue
			}
			if root, ok := commonRoot(found, field == "test"); ok {
				return slices.Index(names, root), nil
			}
			return 0, refusal.Invalid(field, "%q fits %d %ss; give more of one name: %s", query, len(found), field, list(found))
		}
	}
	if len(names) == 0 {
		return 0, absentError{refusal.Invalid(field, "no %s %q; none was reported", field, query)}
	}
	return 0, absentError{refusal.Invalid(field, "no %s %q; those reported are %s", field, query, list(nearestFirst(names, query)))}
}

// commonRoot returns the name that all others only extend: a benchmark's time
// beside its other measurements, or a test beside its subtests.
func commonRoot(names []string, withSubtests bool) (string, bool) {
	root := slices.MinFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	for _, name := range names {
		rest, ok := strings.CutPrefix(name, root)
		if !ok || rest != "" && rest[0] != ' ' && (!withSubtests || rest[0] != '/') {
			return "", false
		}
	}
	return root, true
}

// nearestFirst orders names by the pairs of letters that they share with the query.
func nearestFirst(names []string, query string) []string {
	runes := []rune(strings.Map(unicode.ToLower, query))
	shared := make(map[string]int, len(names))
	for _, name := range names {
		lower := strings.ToLower(name)
		for i := 1; i < len(runes); i++ {
			if strings.Contains(lower, string(runes[i-1:i+1])) {
				shared[name]++
			}
		}
	}
	return slices.SortedStableFunc(slices.Values(names), func(a, b string) int {
		if shared[a] == 0 && shared[b] == 0 {
			return 0
		}
		return cmp.Or(cmp.Compare(shared[b], shared[a]), cmp.Compare(len(a), len(b)))
	})
}

func list(names []string) string {
	if len(names) <= listed {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:listed], ", "), len(names)-listed)
}
