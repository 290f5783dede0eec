package job

import (
	"slices"

	"bisectd/internal/refusal"
)

// AsProxyOf returns the job with which s searches for another: on that one's line, only as far as a commit, and telling nobody.
func (s Spec) AsProxyOf(other Spec) Spec {
	s.Find, s.Widen, s.Fresh, s.FirstParent = other.Find, other.Widen, other.Fresh, other.FirstParent || other.PlainOnly()
	s.Causes = Causes{GoodEnv: other.GoodEnv, BadEnv: other.BadEnv, Over: other.Over, OverValues: other.OverValues}
	for _, name := range other.Secret {
		if other.IsSetting(name) && !slices.Contains(s.Secret, name) {
			s.Secret = append(slices.Clone(s.Secret), name)
		}
	}
	s.NoVerify, s.Split, s.Suspect, s.Path = true, false, nil, nil
	s.Schedule, s.AutoBisect, s.Notify, s.PostToken = "", false, nil, ""
	return s
}

// NestedProxy refuses a proxy that names another.
func NestedProxy(proxy, its string) error {
	return refusal.Invalid("proxy", "proxy %s has a proxy of its own, %s, and proxies do not nest; name the cheapest one, or take that key out", proxy, its)
}
