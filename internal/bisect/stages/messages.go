package stages

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/plain"
)

// What is kept of a failure's output.
const (
	mostMessages   = 32
	longestMessage = 200
	// closingLines stand for a failure where no line says what went wrong.
	closingLines = 3
)

var (
	complaint = regexp.MustCompile(`fail|error|panic|exception|assert|fatal|abort|expected|not ok|timed? ?out|fault|died|[✕✗✖●]`)
	// noMessage matches the frames of a stack, tests that start or pass, warnings, and a wrapper's last words.
	noMessage = regexp.MustCompile(`^(at |File "|#\d|from \S+:\d|goroutine |created by |=== |--- (PASS|SKIP)|ok\s|PASS|[✓✔]|\+ |(?i:warning)` +
		`|\S*make(\[\d+\])?: |npm (ERR!|error)|exit status )|\b(PASSED|SKIPPED)\b|\.\.\. ok$|: warning: `)
	// location matches a path or a URL, and a file with a line number, but not a test such as TestParse/empty.
	location = regexp.MustCompile(`[^\s:=]*://\S*|(^|[\s='"(\[])(~|\.{0,2})/[^\s:]*|[^\s:]*/[^\s:]*\.\w+|[\w.-]+\.\w+:\d+`)
	// numberedName matches such as e0308 and case_2, and generatedName those that are a line, a version, a closure or a hash.
	numberedName  = regexp.MustCompile(`^[\pL_]+\d{1,4}$`)
	generatedName = regexp.MustCompile(`^(l|line|v|func|lambda_?)\d+$|^g?[0-9a-f]{7,}$`)
	// amount matches a number with its unit or noun, and a date's names.
	amount = regexp.MustCompile(`(^|[\s(])[\d.]+ (\pL{1,3}|\pL+s|error|failure|test|second|minute)\b|\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b`)
)

// Messages picks from a failed command's output the lines that say what went
// wrong. The choice does not depend on the order in which they came.
func Messages(output []byte) []string {
	complaints, closing := map[string]string{}, []string{}
	for line := range strings.Lines(string(output)) {
		line = strings.TrimSpace(ansi.Strip(line[:min(len(line), 4*longestMessage)]))
		if line == "" || noMessage.MatchString(line) {
			continue
		}
		if closing = append(closing, line); len(closing) > closingLines {
			closing = closing[1:]
		}
		if complaint.MatchString(strings.ToLower(line)) {
			complaints[strings.Join(wordsOf(line), " ")] = line
		}
	}
	messages := closing
	if len(complaints) > 0 {
		messages = nil
		for _, key := range slices.Sorted(maps.Keys(complaints))[:min(len(complaints), mostMessages)] {
			messages = append(messages, complaints[key])
		}
	}
	for i, message := range messages {
		messages[i] = ansi.Truncate(plain.Line(message), longestMessage, "…")
	}
	return messages
}

// wordsOf returns what stays of a message from run to run and commit to commit:
// no time, address, path, seed, hash or line number.
func wordsOf(message string) []string {
	// A word that was cut short depends on the length of what came before it.
	if cut, wasCut := strings.CutSuffix(message, "…"); wasCut {
		message = cut[:max(0, strings.LastIndexByte(cut, ' '))]
	}
	message = amount.ReplaceAllString(location.ReplaceAllString(message, " "), " ")
	words := strings.FieldsFunc(strings.ToLower(message), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	return slices.DeleteFunc(words, func(word string) bool {
		isName := strings.HasPrefix(word, "test") || numberedName.MatchString(word) && !generatedName.MatchString(word)
		return strings.ContainsFunc(word, unicode.IsDigit) && !isName
	})
}

// failures holds the messages of each failed run of one candidate.
type failures [][]string

func wordSet(messages []string) map[string]bool {
	set := map[string]bool{}
	for _, message := range messages {
		for _, word := range wordsOf(message) {
			set[word] = true
		}
	}
	return set
}

// marks are the words that tell one failure from another.
type marks map[string]bool

// marksAgainst returns the words that three in four of these failures have, and
// none of the others. Text that varies from run to run leaves none.
func (f failures) marksAgainst(others failures) marks {
	counts := map[string]int{}
	for _, messages := range f {
		for word := range wordSet(messages) {
			counts[word]++
		}
	}
	own, seen := marks{}, wordSet(slices.Concat(others...))
	for word, count := range counts {
		if 4*count >= 3*len(f) && !seen[word] && len(others) > 0 {
			own[word] = true
		}
	}
	return own
}

// differ says that each has words of its own. A failure that only adds to another includes it.
func (f failures) differ(others failures) bool {
	return len(f.marksAgainst(others)) > 0 && len(others.marksAgainst(f)) > 0
}

// unlike says that these failures are not the sought ones, nor any others that were seen.
// One that only adds to the sought includes it, but a failure without output is included in none.
func (f failures) unlike(sought, seen failures) bool {
	if len(f) == 0 || len(sought) == 0 {
		return false
	}
	// The last message is how the command ended.
	wordless := func(messages []string) bool { return len(messages) == 1 }
	allWordless := func(all failures) bool {
		return !slices.ContainsFunc(all, func(messages []string) bool { return !wordless(messages) })
	}
	if lacks := len(sought.marksAgainst(f)) > 0; !lacks && !allWordless(sought) {
		return false
	}
	return len(f.marksAgainst(seen)) > 0 || allWordless(f) && !slices.ContainsFunc(seen, wordless)
}

// message returns the line that best shows how these failures differ from others.
func (f failures) message(others failures) string {
	own := f.marksAgainst(others)
	return slices.MaxFunc(slices.Concat(f...), func(a, b string) int { return own.in([]string{a}) - own.in([]string{b}) })
}

// in counts the marks among some messages.
func (m marks) in(messages []string) (count int) {
	for word := range wordSet(messages) {
		if m[word] {
			count++
		}
	}
	return count
}

// shownBy says that a run failed with most of the marks, or with no output that could tell.
func (m marks) shownBy(run Run) bool {
	return run.Failed && (len(run.Messages) == 0 || 2*m.in(run.Messages) > len(m))
}
