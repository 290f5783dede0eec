package job

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"bisectd/internal/git"
)

// Conditions are what must be equal for runs to be pooled. The document is
// stored and compared by its hash, so a field that is added must be left out
// when empty.
type Conditions struct {
	Version  int      `json:"version"`
	Repo     string   `json:"repo"`
	Command  []string `json:"command"`
	Build    string   `json:"build,omitempty"`
	Setup    string   `json:"setup,omitempty"`
	Teardown string   `json:"teardown,omitempty"`
	Env      []string `json:"env,omitempty"`
	Results  []string `json:"results,omitempty"`
	Timeout  Duration `json:"timeout,omitempty"`
	Reverts  []string `json:"reverts,omitempty"`
	Keep     []string `json:"keep,omitempty"`
	// Sparse holds the patterns of the files that are checked out.
	Sparse        string `json:"sparse,omitempty"`
	DependencyUse string `json:"dependency_use,omitempty"`
	// Settings holds those of the older end. A candidate holds those in which it differs from them.
	Settings []string `json:"settings,omitempty"`
	// Files holds the role, mode, path and digest of each carried file.
	Files []string `json:"files,omitempty"`
	// Outside holds the digest of each file that is named by an absolute path.
	Outside map[string]string `json:"outside,omitempty"`
	Place   string            `json:"place"`
	Host    string            `json:"host,omitempty"`
}

// Conditions returns those of a spec whose revisions and files are pinned.
func (s Spec) Conditions(host string, outside map[string]string) Conditions {
	conditions := Conditions{
		Version: 1, Repo: git.Redact(s.Repo),
		Command: s.Command, Build: s.Build, Setup: s.Setup, Teardown: s.Teardown, DependencyUse: s.DependencyUse,
		Results: slices.Sorted(slices.Values(s.Results)), Timeout: s.Timeout, Reverts: s.Revert, Sparse: s.SparsePatterns,
		Keep: slices.Sorted(slices.Values(s.KeptGlobs())), Outside: outside, Place: s.identity(), Host: host, Settings: s.settingConditions(),
	}
	variables := map[string]string{}
	for _, variable := range s.Env {
		name, _, _ := strings.Cut(variable, "=")
		variables[name] = maskVariable(variable)
	}
	conditions.Env = slices.Sorted(maps.Values(variables))
	for _, file := range s.Files {
		name := file.Path
		if file.Role == Patch {
			name = "" // A patch is the same under any name.
		}
		conditions.Files = append(conditions.Files, strings.Join([]string{string(file.Role), string(file.Mode), name, Digest(file.Content)}, " "))
	}
	return conditions
}

// PushedConditions returns those of the results that CI pushes, of which only the repository is known.
func (s Spec) PushedConditions() Conditions {
	return Conditions{Version: 1, Repo: git.Redact(s.Repo), Place: "pushed"}
}

// OfBuild leaves out what no build depends on, and what is part of the tree that it builds.
func (c Conditions) OfBuild() Conditions {
	c.Command, c.Setup, c.Teardown, c.Results, c.Timeout, c.Keep = nil, "", "", nil, 0, nil
	c.Reverts, c.Files, c.Outside = nil, nil, maps.Clone(c.Outside)
	maps.DeleteFunc(c.Outside, func(path, _ string) bool { return !strings.Contains(c.Build+c.DependencyUse, path) })
	return c
}

// Scripts returns the paths of the carried scripts.
func (c Conditions) Scripts() (paths []string) {
	for _, file := range c.Files {
		if parts := strings.SplitN(file, " ", 3); len(parts) == 3 && parts[0] == string(Script) {
			paths = append(paths, parts[2][:max(0, strings.LastIndex(parts[2], " "))])
		}
	}
	return paths
}

// Hash is equal for equal conditions.
func (c Conditions) Hash() string {
	document, _ := json.Marshal(c) // Text and lists of text cannot fail.
	return Digest(document)
}
