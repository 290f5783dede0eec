package inquiries

import (
	"context"
	"slices"

	"bisectd/internal/bisect"
	"bisectd/internal/measure/profile"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
)

// heldProfile is one that a run kept, or printed if the path is empty.
type heldProfile struct {
	path string
	*profile.Profile
}

// compareArtifacts lists those of two runs, and sets their profiles against each other.
func (e *Coordinator) compareArtifacts(ctx context.Context, runs pair) (kept []record.KeptArtifact, diffs []record.ProfileDiff, err error) {
	var profiles [2][]heldProfile
	for side, run := range runs {
		artifacts, err := e.Store.Artifacts(ctx, run.ID)
		if err != nil {
			return nil, nil, err
		}
		artifacts = slices.DeleteFunc(artifacts, func(a record.Artifact) bool { return a.Attempt != countedAttempt(run) })
		for _, a := range artifacts[:min(len(artifacts), mostListed)] {
			kept = append(kept, record.KeptArtifact{Side: [...]string{"good", "bad"}[side], Run: run.ID, Attempt: a.Attempt, Path: a.Path, Bytes: a.Bytes})
		}
		if profiles[side], err = e.profilesOf(ctx, run, artifacts); err != nil {
			return nil, nil, err
		}
	}
	for _, bad := range profiles[1] {
		if good, found := counterpart(bad, profiles); found {
			diffs = append(diffs, diffOfProfiles(good, bad))
		}
	}
	return kept, diffs, nil
}

// profilesOf passes over what cannot be read as a profile, since most artifacts are none.
func (e *Coordinator) profilesOf(ctx context.Context, run record.Run, artifacts []record.Artifact) (profiles []heldProfile, err error) {
	for _, artifact := range artifacts {
		content, err := e.Store.Artifact(ctx, run.ID, artifact.Attempt, artifact.Path)
		if err != nil {
			return nil, err
		}
		if p, err := profile.Read(content); err == nil {
			if profiles = append(profiles, heldProfile{artifact.Path, p}); len(profiles) == mostProfiles {
				break
			}
		}
	}
	if len(profiles) > 0 || !explains(run) {
		return profiles, nil
	}
	chunks, err := e.Store.Log(ctx, run.ID, run.Attempts, 0)
	var printed []byte
	for _, chunk := range chunks {
		if chunk.Phase == attempt.Command && chunk.Stream == attempt.Stdout {
			printed = append(printed, chunk.Text...)
		}
	}
	if p, err := profile.Read(printed); err == nil {
		profiles = append(profiles, heldProfile{"", p})
	}
	return profiles, err
}

// counterpart returns the good run's profile with the same path or, as names may hold a commit or a time, its only one of that kind.
func counterpart(bad heldProfile, profiles [2][]heldProfile) (heldProfile, bool) {
	var alike [2][]heldProfile
	for side := range profiles {
		alike[side] = slices.DeleteFunc(slices.Clone(profiles[side]), func(p heldProfile) bool { return p.Kind != bad.Kind || p.Unit != bad.Unit })
	}
	at := slices.IndexFunc(alike[0], func(p heldProfile) bool { return p.path == bad.path || len(alike[0]) == 1 && len(alike[1]) == 1 })
	if at < 0 {
		return heldProfile{}, false
	}
	return alike[0][at], true
}

func diffOfProfiles(good, bad heldProfile) record.ProfileDiff {
	unit := bad.Measure()
	diff := record.ProfileDiff{Path: bad.path, Kind: bad.Kind, Unit: unit.Base, Good: unit.Convert(good.Total), Bad: unit.Convert(bad.Total), Grown: []record.Growth{}}
	grown := profile.Grown(good.Profile, bad.Profile)
	if len(grown) == 0 {
		grown = profile.Leads(good.Profile, bad.Profile)
		diff.Unsure = len(grown) > 0
	}
	for _, g := range grown[:min(len(grown), mostGrown)] {
		diff.Grown = append(diff.Grown, record.Growth{Function: g.Function, Good: unit.Convert(g.Before), Bad: unit.Convert(g.After), Callers: g.Callers})
	}
	return diff
}

// confirmedFirst leads with the functions whose metrics moved over many runs. A hot one varies more between two runs than a small one grows.
func confirmedFirst(grown []record.Growth, judged []bisect.MetricChange, others []record.Moved) {
	rank := map[string]int{}
	for _, m := range others {
		rank[m.Name] = -1
	}
	for _, m := range judged {
		rank[m.Name] = -2
	}
	slices.SortStableFunc(grown, func(a, b record.Growth) int { return rank[a.Function] - rank[b.Function] })
}
