package leftover

import (
	"regexp"
	"strings"
)

// The programs of other languages than the shell's are read by their lines, with no parser.

var (
	quoted       = regexp.MustCompile("[\"'`]([^\"'`]*)[\"'`]")
	pathConstant = regexp.MustCompile(`\b(\w+)\s*=\s*(?:[\w.]+\()*["']([/~][^"']*)["']`)
	// absenceTest is a condition of Python, JavaScript, Ruby or PHP that asks only whether a path is missing.
	absenceTest = regexp.MustCompile(`\b(?:if\s*\(?\s*(?:not\s|!)|unless\s)\s*(?:[\w.]*(?:exists|isfile|isdir|existsSync|exist\?|file_exists)\(([^()]+)\)|` +
		`(?:[\w.]*Path\()?([^()\s]+?)\)?\.(?:exists|is_file|is_dir)\(\))\s*\)?\s*(or\b|\|\|)?`)
)

// program reads the rest of each line that tests for a missing path, and the lines that are indented below it.
func (s shell) program(text string) {
	if !s.follows(text) {
		return
	}
	constants := map[string]string{}
	for _, found := range pathConstant.FindAllStringSubmatch(text, -1) {
		constants[found[1]] = found[2]
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		found := absenceTest.FindStringSubmatch(line)
		if found == nil || found[3] != "" {
			continue
		}
		path := strings.Trim(found[1]+found[2], `"'$ `)
		if constant, ok := constants[path]; ok {
			path = constant
		}
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = s.variable("HOME") + "/" + rest
		}
		if path = s.elsewhere(path); path == "" {
			continue
		}
		guarded := s.without([]string{path})
		guarded.literals(line)
		for _, below := range lines[i+1:] {
			if strings.TrimSpace(below) != "" && indentation(below) <= indentation(line) {
				break
			}
			guarded.literals(below)
		}
	}
}

// speaks matches a line whose strings are for people.
var speaks = regexp.MustCompile(`\b(print|puts|echo|raise|throw|exit|skip|abort|die|console|log\w*)\b`)

// literals takes the strings of a line for the words of a command.
func (s *shell) literals(line string) {
	var words []string
	for _, found := range quoted.FindAllStringSubmatch(absenceTest.ReplaceAllString(line, ""), -1) {
		words = append(words, strings.Fields(found[1])...)
	}
	if len(words) > 0 && !speaks.MatchString(line) {
		s.reads(words[0])
		s.call(words)
	}
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
