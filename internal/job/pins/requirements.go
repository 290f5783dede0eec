package pins

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	requirements = format{
		kind: Python, paths: named(`[^/]*(requirements|constraints)[^/]*\.(txt|lock)|requirements/[^/]+\.txt`), read: readRequirements, hold: holdRequirements,
	}
	// Its ranges are held back as those of any manifest are.
	pyproject = format{kind: Python, paths: named(`pyproject\.toml`), read: readPyproject}
)

var (
	leadingName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*`)
	exactly     = regexp.MustCompile(`^([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*\(?\s*===?\s*([\w.!+-]+)\s*(?:$|[\s;,)])`)
	// fromGit matches NAME @ git+URL@REVISION, and git+URL@REVISION#egg=NAME.
	fromGit = regexp.MustCompile(`^(?:(?:-e|--editable)[\s=]*)?(?:([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*@\s*)?git\+\w+://[^/\s]*/[^\s@#]*@([^\s#;]+)(?:#\S*?egg=([\w.-]+))?`)
	// requirementLike matches the start of all that pip takes: a name, an option, a path or a variable.
	requirementLike = regexp.MustCompile(`^([\w./~$-][^\x00]*)?$`)
	comment         = regexp.MustCompile(`(^|\s)#.*`)
	lineEnd         = regexp.MustCompile(`\r\n?`)
)

// requirement is a line of a requirements file, with those that continue it.
type requirement struct {
	text string
	Pin
}

func parseRequirement(line string) Pin {
	if match := exactly.FindStringSubmatch(line); match != nil {
		return Pin{Name: match[1], Version: match[2]}
	}
	if match := fromGit.FindStringSubmatch(line); match != nil {
		return Pin{Name: cmp.Or(match[1], match[3]), Revision: match[2]}
	}
	return Pin{}
}

func parseRequirements(content []byte) (all []requirement, err error) {
	var whole, joined string
	for i, line := range strings.Split(lineEnd.ReplaceAllString(string(content), "\n")+"\n", "\n") {
		said, goesOn := strings.CutSuffix(strings.TrimSpace(comment.ReplaceAllString(line, "")), `\`)
		if whole, joined = whole+line+"\n", joined+said; goesOn {
			continue
		}
		if !requirementLike.MatchString(joined) {
			return nil, fmt.Errorf("line %d: %.40q is no requirement", i+1, joined)
		}
		if strings.TrimSpace(whole) != "" {
			all = append(all, requirement{whole, parseRequirement(joined)})
		}
		whole, joined = "", ""
	}
	return all, nil
}

func readRequirements(content []byte) (pins []Pin, err error) {
	all, err := parseRequirements(content)
	for _, r := range all {
		if r.Name != "" {
			pins = append(pins, r.Pin)
		}
	}
	return pins, err
}

func holdRequirements(now, before []byte, held func(string) bool) (content []byte, err error) {
	all, errNow := parseRequirements(now)
	old, errBefore := parseRequirements(before)
	old = slices.DeleteFunc(old, func(r requirement) bool { return r.Name == "" })
	for _, r := range holdEntries(all, old, func(r requirement) string { return Python.key(r.Name) }, held) {
		content = append(content, r.text...)
	}
	return content, cmp.Or(errNow, errBefore)
}

func readPyproject(content []byte) (pins []Pin, err error) {
	var file struct {
		Project struct {
			Dependencies []string
			Optional     map[string][]string `toml:"optional-dependencies"`
		}
	}
	err = decodeTOML(content, &file)
	lines := file.Project.Dependencies
	for _, extra := range slices.Sorted(maps.Keys(file.Project.Optional)) {
		lines = append(lines, file.Project.Optional[extra]...)
	}
	for _, line := range lines {
		if p := parseRequirement(line); p.Name != "" {
			pins = append(pins, p)
		}
	}
	return pins, err
}
