package inquiries

import (
	"strings"
	"testing"
	"time"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/runner/outcome"
)

// played returns the snapshot after runs written as COMMIT:OUTCOME, each of which took so long.
func played(runs string, each time.Duration) *snapshot {
	s := &snapshot{Inquiry: record.Inquiry{Kind: record.Bisection, Spec: job.Default()}}
	s.good.Commit, s.bad.Commit = "good", "bad"
	for i, run := range strings.Fields(runs) {
		commit, kind, _ := strings.Cut(run, ":")
		started := time.Unix(0, 0).Add(time.Duration(i) * each)
		s.runs = append(s.runs, record.Run{
			ID: int64(i + 1), Candidate: record.CandidateTree{Candidate: stages.Candidate{Commit: commit}}, Origin: record.Planned, State: record.RunDone, Attempts: 1,
			Reading: &record.Reading{Outcome: outcome.Kind(kind)}, CreatedAt: started, StartedAt: &started, FinishedAt: new(started.Add(each)),
		})
	}
	return s
}

func skipped(s *snapshot) (commits string) {
	evidence, _ := s.evidence(nil)
	for _, run := range evidence.Runs {
		if run.Skip {
			commits += run.Candidate.Commit
		}
	}
	return commits
}

func TestALostCommitIsSkippedOnlyOnceAnotherHasRun(t *testing.T) {
	const start = "good:pass bad:failure x:infrastructure "
	s := played(start, time.Hour)
	if next, _, needed := s.probe(); !needed || next[0].Commit != "bad" || skipped(s) != "" || s.obstacle() != nil {
		t.Errorf("after one loss: next %v, skipped %q", next, skipped(s))
	}
	if s = played(start+"bad:failure", time.Hour); skipped(s) != "x" || s.obstacle() != nil {
		t.Errorf("after the canary ran: skipped %q", skipped(s))
	}
	s = played(start+"bad:infrastructure", time.Hour)
	if found := s.obstacle(); found == nil || !found.passing || skipped(s) != "" {
		t.Errorf("after the canary was lost: %+v, skipped %q", found, skipped(s))
	}

	s = played(start+"bad:infrastructure y:pass", time.Hour)
	s.ForgivenThrough = 4
	if skipped(s) != "" || s.made() != 3 {
		t.Errorf("after the outage: skipped %q, and %d runs charged", skipped(s), s.made())
	}
}

func TestVoidedRunsCostBudgetAndManualOnesDoNot(t *testing.T) {
	s := played("good:pass bad:failure x:pass y:pass z:pass", time.Hour)
	s.Spec.MaxRuns, s.runs[2].Voided, s.runs[3].Origin, s.runs[4].Reused = 10, true, record.Manual, true
	evidence, shown := s.evidence(nil)
	if left := s.settings(shown).MaxRuns - shown; len(evidence.Runs) != 4 || left != 7 {
		t.Errorf("%d runs are shown, and %d left", len(evidence.Runs), left)
	}
}

func TestOnlyQuickRunsThatNeverFailedAreSpreadOut(t *testing.T) {
	const quiet = "good:pass bad:pass bad:pass "
	for _, c := range []struct {
		runs  string
		each  time.Duration
		waits bool
	}{
		{quiet, 10 * time.Millisecond, true},
		{quiet, time.Second, false},
		{quiet + "bad:failure", 10 * time.Millisecond, false},
		{strings.Repeat(quiet, 40), 100 * time.Millisecond, false},
	} {
		if wait := played(c.runs, c.each).pace(1); wait > 0 != c.waits {
			t.Errorf("%.40s of %v each: waits %v", c.runs, c.each, wait)
		}
	}
}

func TestAJobHasTheDefaultsOfTheSearch(t *testing.T) {
	if got := searchSettings(job.Default()); got.Confidence != bisect.DefaultConfidence || got.MaxRuns != bisect.DefaultMaxRuns {
		t.Errorf("got %+v", got)
	}
}

func TestWhenACacheMisleads(t *testing.T) {
	for _, c := range []struct {
		inherited, own string
		want           bool
	}{
		{"bad:pass", "bad:pass", false},
		{"bad:pass", "bad:skip", true},
		{strings.Repeat("bad:pass ", 40), strings.Repeat("bad:pass ", 9) + "bad:failure", true},
		{strings.Repeat("bad:pass bad:failure ", 6), "bad:pass bad:failure bad:failure", false},
		{"bad:pass", "good:failure", false},
	} {
		s := played(c.inherited+" "+c.own, time.Hour)
		for i := range s.runs {
			s.runs[i].OwnCache = i >= len(strings.Fields(c.inherited))
			s.runs[i].Reading.InheritedCache = !s.runs[i].OwnCache
		}
		if s.cacheMisleads() != c.want {
			t.Errorf("%s, and on their own caches %s: want %v", c.inherited, c.own, c.want)
		}
	}
}
