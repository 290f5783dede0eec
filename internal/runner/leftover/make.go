package leftover

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/runner/script"
)

var (
	makeAssignment = regexp.MustCompile(`^(?:export\s+)?(\w+)\s*[:?]?=\s*(.*)`)
	makeVariable   = regexp.MustCompile(`\$\((\w+)\)`)
	makeRule       = regexp.MustCompile(`^([^\s:=#][^:=#]*):([^:=#;]*)`)
)

// rule is how a Makefile makes one target.
type rule struct{ needs, recipe []string }

// readMakefile returns the plain rules of the folder's Makefile and its first target, and takes in its variables.
func (s *shell) readMakefile() (rules map[string]*rule, first string) {
	rules, current := map[string]*rule{}, &rule{}
	text := makeVariable.ReplaceAllString(strings.ReplaceAll(script.Read(s.dir, "Makefile"), "\\\n", " "), "$${$1}")
	for line := range strings.Lines(text) {
		if command, ok := strings.CutPrefix(line, "\t"); ok {
			current.recipe = append(current.recipe, strings.ReplaceAll(strings.TrimLeft(command, "@-+ "), "$$", "$"))
			continue
		}
		line = os.Expand(strings.TrimSpace(line), func(name string) string { return cmp.Or(s.variable(name), unknown) })
		if found := makeAssignment.FindStringSubmatch(line); found != nil {
			s.variables[found[1]] = found[2]
		} else if found := makeRule.FindStringSubmatch(line); found != nil {
			current = &rule{needs: strings.Fields(found[2])}
			for target := range strings.FieldsSeq(found[1]) {
				if rules[target] = current; !strings.HasPrefix(target, ".") {
					first = cmp.Or(first, target)
				}
			}
		}
	}
	return rules, first
}

// make follows the rules that a call of make leads to.
func (s shell) make(arguments []string) {
	s.variables = maps.Clone(s.variables)
	s.variables["CC"], s.variables["CXX"], s.variables["MAKE"] = "cc", "c++", "make"
	rules, first := s.readMakefile()
	targets := slices.DeleteFunc(slices.Clone(arguments), func(word string) bool { return strings.HasPrefix(word, "-") || strings.Contains(word, "=") })
	if len(targets) == 0 {
		targets = []string{first}
	}
	for i := 0; i < len(targets); i++ {
		r := rules[targets[i]]
		if r == nil {
			s.reads(".") // What no plain rule makes may come from anything.
			continue
		}
		for _, needed := range r.needs {
			if !slices.Contains(targets, needed) {
				targets = append(targets, needed)
			}
		}
		recipe := &s
		// A rule that needs nothing runs only where its target is missing.
		if path := s.elsewhere(targets[i]); path != "" && len(r.needs) == 0 {
			recipe = s.without([]string{path})
		}
		for _, command := range r.recipe {
			recipe.text(command)
		}
	}
}
