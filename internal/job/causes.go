package job

// Causes holds the keys that look for a cause beyond the repository's commits. They change what runs.
type Causes struct {
	GoodEnv       []string `json:"good_env,omitempty" flag:"NAME=VALUE" only:"bisection" doc:"A setting of the good end, as NAME=VALUE; each in which the ends differ is a suspect"`
	BadEnv        []string `json:"bad_env,omitempty" flag:"NAME=VALUE" only:"bisection" doc:"A setting of the bad end"`
	Over          string   `json:"over,omitempty" flag:"NAME=FILE" only:"bisection" doc:"A variable whose values are the suspects; the flag's file has one on each line, from good to bad"`
	OverValues    []string `json:"over_values,omitempty" only:"bisection" doc:"The values of over, from good to bad; the flag reads them from its file"`
	Dependency    []string `json:"dependency,omitempty" flag:"NAME=REPO" only:"bisection" doc:"If the culprit changes the pinned version of the package in NAME=REPO, go on among that repository's commits"`
	DependencyUse string   `json:"dependency_use,omitempty" flag:"CMD" only:"bisection" doc:"Shell command before the build that points the project at the folder BISECTD_DEPENDENCY; Go, Cargo and npm need none"`
	Proxy         string   `json:"proxy,omitempty" flag:"NAME|FILE" only:"bisection" doc:"A cheaper job that searches first; this job's own runs then confirm its answer, or drop it"`
	Explain       string   `json:"explain,omitempty" flag:"CMD" only:"bisection" doc:"Shell command, such as a profiler, that runs once at the culprit and once at its parent"`
	AEnv          []string `json:"a_env,omitempty" flag:"NAME=VALUE" only:"comparison" doc:"A setting of side A"`
	BEnv          []string `json:"b_env,omitempty" flag:"NAME=VALUE" only:"comparison" doc:"A setting of side B"`
}

// For returns the spec without the keys of Causes that are for another kind of inquiry.
func (s Spec) For(kind string) Spec {
	for _, key := range Keys() {
		if key.Part == "Causes" && !key.Serves(kind) {
			key.In(&s).SetZero()
		}
	}
	return s
}
