package job

import (
	"cmp"
	"slices"
	"strings"

	"bisectd/internal/git"
	"bisectd/internal/refusal"
)

// Dependency is a package whose repository the job names.
type Dependency struct{ Name, Repo string }

// Dependencies returns those that the job names, in its order.
func (c Causes) Dependencies() (named []Dependency) {
	for _, text := range c.Dependency {
		name, repo, _ := strings.Cut(text, "=")
		named = append(named, Dependency{strings.TrimSpace(name), strings.TrimSpace(repo)})
	}
	return named
}

// RepoOf returns the repository that the job gives for a name, or nothing.
func (c Causes) RepoOf(name string) string {
	for _, d := range c.Dependencies() {
		if d.Name == name {
			return d.Repo
		}
	}
	return ""
}

// WithRepos returns the keys with each dependency's repository replaced by what change makes of it.
func (c Causes) WithRepos(change func(Dependency) string) Causes {
	named := c.Dependencies()
	c.Dependency = slices.Clone(c.Dependency)
	for i, d := range named {
		if d.Repo != "" {
			c.Dependency[i] = d.Name + "=" + change(d)
		}
	}
	return c
}

func (c Causes) validateDependencies() error {
	seen := map[string]bool{}
	for _, d := range c.Dependencies() {
		switch {
		case d.Name == "" || d.Repo == "" || strings.Contains(d.Name, ":"):
			return refusal.Invalid("dependency", "dependency %.100q is not a package with its repository; write NAME=REPO, with the name that the lock file has, and a path or a URL", git.Redact(cmp.Or(d.Name, d.Repo)))
		case strings.HasPrefix(d.Repo, "-") || strings.HasPrefix(d.Repo, "="):
			return refusal.Invalid("dependency", "the repository of %.100s starts with %q; write NAME=REPO, with a path or a URL and no version", d.Name, d.Repo[:1])
		case seen[d.Name]:
			return refusal.Invalid("dependency", "dependency names %.100s twice; give it one repository", d.Name)
		}
		seen[d.Name] = true
	}
	return nil
}

// WithoutLogins returns the keys with no password or token in a dependency's URL.
func (c Causes) WithoutLogins() Causes {
	return c.WithRepos(func(d Dependency) string { return git.Redact(d.Repo) })
}

func (c Causes) dependencySecrets() (secrets []string) {
	for _, d := range c.Dependencies() {
		secrets = append(secrets, git.Secrets(d.Repo)...)
	}
	return secrets
}

// withLoginsOf gives each repository that is as an earlier one was shown that one's login.
func (c Causes) withLoginsOf(earlier Causes) Causes {
	return c.WithRepos(func(d Dependency) string {
		for _, old := range earlier.Dependencies() {
			if git.Redact(old.Repo) == d.Repo {
				return old.Repo
			}
		}
		return d.Repo
	})
}
