package format

import (
	"cmp"
	"encoding/json"
	"strings"

	"bisectd/internal/measure"
)

const (
	formatProw = "prow"
	// ProwJob is the name of the one test in a Prow finished.json.
	ProwJob = "job"
)

// prowFile is a started.json or a finished.json. Its "revision" is the head of
// a pull request and not what was tested, so it is not read.
type prowFile struct {
	Timestamp int64
	Passed    *bool
	Result    string
	prowVersions
	Metadata prowVersions
}

type prowVersions struct {
	RepoCommit  string `json:"repo-commit"`
	RepoVersion string `json:"repo-version"`
	JobVersion  string `json:"job-version"`
}

func (v prowVersions) commit() string {
	return cmp.Or(commitIn(v.RepoCommit), commitIn(v.RepoVersion), commitIn(v.JobVersion))
}

func readProwStarted(s *scanner, data []byte) error {
	var file prowFile
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	c := s.collector(formatProw)
	c.commit = c.name(file.commit())
	return nil
}

func readProwFinished(s *scanner, data []byte) error {
	var file prowFile
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	// A job that was aborted, or that Prow could not run, says nothing about the commit.
	status, ok := map[string]measure.Status{"SUCCESS": measure.Passed, "FAILURE": measure.Failed, "FAILED": measure.Failed, "ABORTED": measure.Skipped, "ERROR": measure.Skipped}[strings.ToUpper(file.Result)]
	if !ok {
		if file.Passed == nil {
			return errOtherJSON
		}
		if status = measure.Failed; *file.Passed {
			status = measure.Passed
		}
	}
	c := s.collector(formatProw)
	c.commit = cmp.Or(c.name(cmp.Or(file.Metadata.commit(), file.commit())), c.commit)
	c.addTest(ProwJob, status)
	return nil
}
