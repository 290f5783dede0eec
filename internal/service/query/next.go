package query

import (
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/render"
)

// nextRun describes the run that waits for a person, if one does. The spec is as its reader may see it.
func (n Names) nextRun(spec job.Spec, inFlight []record.Run) *api.NextRun {
	at := slices.IndexFunc(inFlight, record.Run.Awaited)
	if at < 0 {
		return nil
	}
	stored, run := inFlight[at], n.run(inFlight[at])
	changed, unset := spec.Changed(stored.Candidate.Settings)
	return &api.NextRun{
		Run: run.ID, Commit: run.Commit, Subject: run.Subject, Changes: render.Changes(run), Folder: stored.Folder, Host: run.Host,
		Patched: !stored.Candidate.OnMainLine() && !stored.Candidate.Twin || run.Patched || spec.ChangesTrees(), Env: changed.Env, Unset: unset,
	}
}
