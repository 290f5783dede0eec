package api

// Bump is a submodule or a pinned package that a culprit moves to another version.
type Bump struct {
	Name  string   `json:"name" doc:"The package, or the path of the submodule"`
	Kind  string   `json:"kind" enum:"submodule,go,cargo,npm,python"`
	From  string   `json:"from"`
	To    string   `json:"to"`
	Files []string `json:"files" doc:"Those that pin it"`
	Cause bool     `json:"cause" doc:"The runs show that the change comes with it"`
	Known bool     `json:"repo_known" doc:"It is a submodule, or the job names its repository"`
	Use   string   `json:"dependency_use,omitempty" doc:"A command that may point the project at a checkout of it"`
}

// Dependency is the culprit inside a bump.
type Dependency struct {
	Name   string  `json:"name"`
	Repo   string  `json:"repo"`
	Commit *string `json:"commit" doc:"Null where untestable commits hide it among the suspects"`
	About
	Suspects    []string `json:"suspects"`
	Merge       *string  `json:"merge" doc:"The commit of the dependency that brought it in from a branch"`
	Lacking     bool     `json:"lacking" doc:"The change comes of losing this commit: the old version has it, and the new one does not"`
	Probability float64  `json:"probability" doc:"That both the bump and this commit are right"`
	Effect
	Dependency *Dependency `json:"dependency,omitempty" doc:"The culprit inside a submodule that this commit moves"`
}

// Chain returns the dependency and those inside it, the outermost first. It is empty for nil.
func (d *Dependency) Chain() (chain []Dependency) {
	for ; d != nil; d = d.Dependency {
		chain = append(chain, *d)
	}
	return chain
}
