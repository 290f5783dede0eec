package api

// NextRun is the run that a person is to make, with the manual runner.
type NextRun struct {
	Run     int64  `json:"run" doc:"Give its result to add-run with this number"`
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	Changes string `json:"changes,omitempty" doc:"How what is to be tested differs from the commit, in words"`
	Patched bool   `json:"patched" doc:"Its files may differ from the commit's; GET /runs/{id}/patch gives the difference"`
	Folder  string `json:"folder" doc:"Where it is checked out, and built if the job has a build"`
	Host    string `json:"host" doc:"The machine that has that folder"`
	// Env and Unset are for the person to see to.
	Env   []string `json:"env,omitempty" doc:"The variables to test it with"`
	Unset []string `json:"unset,omitempty" doc:"The variables to test it without"`
}
