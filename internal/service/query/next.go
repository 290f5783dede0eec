package query

import (
	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/render"
)

// nextRun describes the run that waits for a person, if one does. The spec is as its reader may see it.
func (n Names) nextRun(spec job.Spec, stored *record.AwaitedRun) *api.NextRun {
	if stored == nil {
		return nil
	}
	run := n.run(stored.Run)
	changed, unset := spec.Changed(stored.Candidate.Settings)
	return &api.NextRun{
		Run: run.ID, Commit: run.Commit, Subject: run.Subject, Changes: render.Changes(run), Folder: stored.Folder, Host: run.Host,
		Patched: !stored.Candidate.OnMainLine() && !stored.Candidate.Twin || run.Patched || spec.ChangesTrees(), Env: changed.Env, Unset: unset,
	}
}
