package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The limits of settings.
const (
	MaxSettings = 200
	MaxValues   = 10_000
)

// Setting is one change of a variable between the two ends. Its text is fit to be shown. A nil value leaves the variable unset.
type Setting struct {
	// Label is unique among a job's settings.
	Label         string
	Name          string
	Before, After *string
}

// assignment gives a variable a value, or with none takes it away.
type assignment struct {
	name  string
	value *string
	// place tells a hidden value from the variable's others.
	place string
}

func assignments(variables []string, place string) (list []assignment) {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		list = append(list, assignment{name, &value, place})
	}
	return list
}

func lastNamed(list []assignment, name string) (assignment, bool) {
	for _, a := range slices.Backward(list) {
		if a.name == name {
			return a, true
		}
	}
	return assignment{name: name}, false
}

// line returns the settings of the older end or side A, and the changes that lead from there to the other end.
func (s Spec) line() (start, changes []assignment) {
	older := slices.Concat(assignments(s.GoodEnv, "good"), assignments(s.AEnv, "A"))
	newer := slices.Concat(assignments(s.BadEnv, "bad"), assignments(s.BEnv, "B"))
	if s.Find == Fix && len(s.AEnv)+len(s.BEnv) == 0 {
		older, newer = newer, older
	}
	common := assignments(s.Env, "env")
	for _, named := range slices.Concat(older, newer) {
		if _, seen := lastNamed(start, named.name); seen {
			continue
		}
		before, _ := lastNamed(slices.Concat(common, older), named.name)
		after, _ := lastNamed(slices.Concat(common, newer), named.name)
		start = append(start, before)
		if before.value == nil || after.value == nil || *before.value != *after.value {
			changes = append(changes, after)
		}
	}
	for i, value := range s.OverValues {
		if a := (assignment{s.Over, &value, fmt.Sprint("value ", i+1)}); i == 0 {
			start = append(start, a)
		} else {
			changes = append(changes, a)
		}
	}
	return start, changes
}

// hides says that a setting's value must not be shown.
func (s Spec) hides(name, value string) bool {
	return slices.Contains(s.Secret, name) || len(secretsIn([]string{name + "=" + value})) > 0
}

func (s Spec) shown(a assignment) *string {
	if a.value != nil && s.hides(a.name, *a.value) {
		return new(Masked + " (" + a.place + ")")
	}
	return a.value
}

func (s Spec) label(a assignment) string {
	if a.value == nil {
		return a.name + " unset"
	}
	return a.name + "=" + *s.shown(a)
}

// Settings returns the changes from the older end to the newer, or from side A to B.
func (s Spec) Settings() []Setting {
	start, changes := s.line()
	now := map[string]*string{}
	for _, a := range start {
		now[a.name] = s.shown(a)
	}
	settings := make([]Setting, len(changes))
	for i, a := range changes {
		settings[i] = Setting{Label: s.label(a), Name: a.name, Before: now[a.name], After: s.shown(a)}
		now[a.name] = settings[i].After
	}
	return settings
}

// Changed returns the spec of a run in which the settings with these labels are changed, and the variables that it must lack.
func (s Spec) Changed(labels []string) (_ Spec, unset []string) {
	given, changes := s.line()
	for _, a := range changes {
		if slices.Contains(labels, s.label(a)) {
			given = append(slices.DeleteFunc(given, func(old assignment) bool { return old.name == a.name }), a)
		}
	}
	s.Env, s.Secret = slices.Clone(s.Env), slices.Clone(s.Secret)
	for _, a := range given {
		s.Secret = slices.DeleteFunc(s.Secret, func(name string) bool { return name == a.name })
		if a.value == nil {
			unset = append(unset, a.name)
		} else {
			s.Env = append(s.Env, a.name+"="+*a.value)
		}
	}
	return s, unset
}

// IsSetting says that a variable gets its value from the settings.
func (s Spec) IsSetting(name string) bool {
	start, _ := s.line()
	_, is := lastNamed(start, name)
	return is
}

// settingSecrets returns the values that logs must not show.
func (s Spec) settingSecrets() (secrets []string) {
	start, changes := s.line()
	for _, a := range slices.Concat(start, changes) {
		switch {
		case a.value == nil:
		case slices.Contains(s.Secret, a.name):
			secrets = append(secrets, *a.value)
		default:
			secrets = append(secrets, secretsIn([]string{a.name + "=" + *a.value})...)
		}
	}
	return secrets
}

// settingConditions returns what the labels of a run's settings leave unsaid: those that it starts from, and the hidden values.
func (s Spec) settingConditions() (conditions []string) {
	start, changes := s.line()
	for _, a := range start {
		conditions = append(conditions, s.label(a))
	}
	if secrets := s.settingSecrets(); len(secrets) > 0 {
		var values []string
		for _, a := range slices.Concat(start, changes) {
			values = append(values, *cmp.Or(a.value, new("")))
		}
		conditions = append(conditions, Digest([]byte(strings.Join(values, "\x00"))))
	}
	return conditions
}

// envLists returns the keys that hold NAME=VALUE settings, in a spec that can be changed through them.
func (c *Causes) envLists() map[string]*[]string {
	return map[string]*[]string{"good_env": &c.GoodEnv, "bad_env": &c.BadEnv, "a_env": &c.AEnv, "b_env": &c.BEnv}
}

func (s Spec) redactedSettings() Causes {
	c := s.Causes
	for _, list := range c.envLists() {
		*list = maskEach(*list, func(variable string) string {
			if name, value, _ := strings.Cut(variable, "="); s.hides(name, value) {
				return hideValue(variable)
			}
			return variable
		})
	}
	c.OverValues = maskEach(c.OverValues, func(value string) string {
		return map[bool]string{true: Masked, false: value}[s.hides(s.Over, value)]
	})
	return c
}

func (s Spec) unmaskedSettings(earlier Spec) (c Causes, err error) {
	c = s.Causes
	for key, list := range c.envLists() {
		var failure error
		*list, failure = unmaskVariables(key, *list, *earlier.envLists()[key])
		err = cmp.Or(err, failure)
	}
	if slices.Contains(c.OverValues, Masked) {
		if !slices.Equal(c.OverValues, earlier.redactedSettings().OverValues) {
			return c, unknownSecret("over_values", "over_values")
		}
		c.OverValues = earlier.OverValues
	}
	return c, err
}
