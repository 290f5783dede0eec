package job

import (
	"maps"
	"slices"
	"strings"

	"bisectd/internal/refusal"
)

func (s Spec) validateSettings() error {
	lists := s.envLists()
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		if err := s.validateEnvList(key, *lists[key]); err != nil {
			return err
		}
	}
	if err := s.validateOver(); err != nil {
		return err
	}
	if len(s.GoodEnv)+len(s.BadEnv)+len(s.OverValues) > 0 && (s.Schedule != "" || s.AutoBisect) {
		return refusal.Invalid("schedule", "a job that is measured or bisected unattended has the same settings at both ends; move them to env, and give good_env, bad_env or over when you start a bisection")
	}
	return s.validateChosenImages()
}

func (s Spec) validateEnvList(key string, variables []string) error {
	if len(variables) > MaxSettings {
		return refusal.TooLarge(key, "%s has %d settings; at most %d are allowed, so put those that are above suspicion in env", key, len(variables), MaxSettings)
	}
	seen := map[string]bool{}
	for _, variable := range variables {
		switch name, _, valued := strings.Cut(variable, "="); {
		case !valued || !validVariable.MatchString(name):
			return refusal.Invalid(key, "%s %.60q is not a variable with its value; write NAME=VALUE", key, name)
		case seen[name]:
			return refusal.Invalid(key, "%s gives %s twice; give it one value, or list its values with --over", key, name)
		case name == s.Over:
			return refusal.Invalid(key, "%s is both in %s and the variable of over; leave it out of one", name, key)
		default:
			seen[name] = true
		}
	}
	return nil
}

func (s Spec) validateOver() error {
	switch {
	case s.Over == "" && len(s.OverValues) == 0:
		return nil
	case strings.Contains(s.Over, "="):
		return refusal.Invalid("over", "over %.60q names a file, which only the command line reads; give the variable's name alone, and its values in over_values", s.Over)
	case !validVariable.MatchString(s.Over):
		return refusal.Invalid("over", "over %.60q is not a variable's name; write one such as IMAGE", s.Over)
	case len(s.OverValues) < 2:
		return refusal.Invalid("over", "over needs two values of %s or more, and has %d; list them from good to bad, a line each, in the file of --over %[1]s=FILE", s.Over, len(s.OverValues))
	}
	first := map[string]int{}
	for i, value := range s.OverValues {
		if at, seen := first[value]; seen && value != Masked {
			return refusal.Invalid("over", "values %d and %d of %s are the same; list each once", at+1, i+1, s.Over)
		}
		first[value] = i
	}
	return nil
}

// validateChosenImages sees to it that every run has an image, where settings choose it.
func (s Spec) validateChosenImages() error {
	image := s.runImage()
	for _, name := range Placeholders(image) {
		if namesCommit(name) {
			continue
		}
		start, changes := s.line()
		given := slices.DeleteFunc(slices.Concat(start, changes), func(a assignment) bool { return a.name != name })
		if common, set := lastNamed(assignments(s.Env, "env"), name); len(given) == 0 && !set {
			return refusal.Invalid("image", "image holds {{%.60s}}, which stands for nothing; write {{commit}}, {{commit:7}} or the name of a setting", name)
		} else if len(given) == 0 {
			given = append(given, common)
		}
		for _, a := range given {
			if a.value == nil || !validImage.MatchString(Fill(image, func(other string) string { return map[bool]string{true: *a.value, false: "0"}[other == name] })) {
				return refusal.Invalid("image", "with %.120s, image %q is not an image's name; give %s a value such as golang:1.26 at both ends", s.label(a), image, name)
			}
		}
	}
	return nil
}
