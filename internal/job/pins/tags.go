package pins

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	number      = regexp.MustCompile(`\d+`)
	release     = regexp.MustCompile(`^\d+([._-]\d+)*`)
	punctuation = regexp.MustCompile(`[^a-z0-9]+`)
	// anyRelease matches the start of a tag that names no package.
	anyRelease  = regexp.MustCompile(`^((releases?|rel|version|ver|r)[/_.-]?)?(v\.?)?$`)
	beforeDigit = regexp.MustCompile(`([/_@=.-]+v?|v)$`)
	prerelease  = strings.NewReplacer("alpha", "a", "beta", "b", "preview", "rc", "pre", "rc")
)

// Tag returns the tag of a pin's version among those of its repository. One that
// names the package beats one that names none, and none that names another will do.
func (k Kind) Tag(p Pin, tags []string) (tag string, found bool) {
	name := cmp.Or(p.Source, p.Name)
	version, _, _ := strings.Cut(p.Version, "+")
	if k == Go {
		for _, folder := range tails(withoutMajor(name)) {
			if slices.Contains(tags, folder+"/"+version) {
				return folder + "/" + version, true
			}
		}
		return version, slices.Contains(tags, version)
	}
	wanted, best := versionKey(version), 0
	for _, candidate := range tags {
		lower := strings.ToLower(candidate)
		for _, digits := range number.FindAllStringIndex(lower, -1) {
			fit := 2 * prefixFit(lower[:digits[0]], strings.ToLower(name))
			if fit == 0 || versionKey(lower[digits[0]:]) != wanted {
				continue
			}
			if strings.HasSuffix(candidate, version) {
				fit++
			}
			if fit > best {
				tag, best = candidate, fit
			}
		}
	}
	return tag, best > 0
}

// prefixFit says how well what a tag has before its version stands for a package, or 0 for not at all.
func prefixFit(prefix, name string) int {
	words := func(text string) string { return strings.Trim(punctuation.ReplaceAllString(text, "-"), "-") }
	said, own := words(beforeDigit.ReplaceAllString(prefix, "")), words(name)
	switch {
	case said == own, strings.HasSuffix(prefix[:max(len(prefix)-1, 0)], "/"+name), strings.HasSuffix(prefix, "/"+name+"/v"), strings.HasSuffix(prefix, "/"+name+"-v"):
		return 3
	case said != "" && strings.HasSuffix(own, "-"+said):
		return 2 // It lacks the scope, or what the repository's packages share.
	case anyRelease.MatchString(prefix):
		return 1
	}
	return 0
}

// versionKey is equal for the spellings of a version, such as 2.0rc1 and 2.0.0-rc.1.
func versionKey(version string) string {
	version, _, _ = strings.Cut(strings.ToLower(strings.TrimPrefix(version, "v")), "+")
	head := release.FindString(version)
	// After three numbers, a dash starts a prerelease.
	if before, _, dashed := strings.Cut(head, "-"); dashed && strings.Contains(before, ".") {
		head = before
	}
	numbers := number.FindAllString(head, -1)
	for i, n := range numbers {
		numbers[i] = strings.TrimLeft(n, "0")
	}
	return strings.TrimRight(strings.Join(numbers, "."), ".") + " " + prerelease.Replace(punctuation.ReplaceAllString(version[len(head):], ""))
}
