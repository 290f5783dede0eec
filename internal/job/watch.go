package job

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"bisectd/internal/job/ci"
	"bisectd/internal/job/schedule"
	"bisectd/internal/refusal"
)

// Watch says what a server does for a job unattended.
type Watch struct {
	Branch      string `json:"branch,omitempty" doc:"The branch whose series is kept; by default the repository's own"`
	Schedule    string `json:"schedule,omitempty" doc:"When to measure the branch's head: a cron line, in UTC unless it starts with CRON_TZ=ZONE, or @daily or @every 6h"`
	AutoBisect  bool   `json:"auto_bisect,omitempty" doc:"Bisect each confirmed regression"`
	AutoRuns    int    `json:"auto_runs" doc:"The runs that rechecks and automatic bisections may take in any seven days"`
	ReusePushed bool   `json:"reuse_pushed,omitempty" doc:"CI runs under the job's own conditions, so bisections may count its results"`
	Variant     string `json:"variant,omitempty" doc:"The leg of CI's matrix that the job's own runs stand for; for local runs, by default the server's system and architecture, such as linux/amd64"`
	ReceiveOnly bool   `json:"receive_only,omitempty" doc:"Only keep and watch the results that CI pushes; the job then needs no command"`
}

func defaultWatch() Watch { return Watch{AutoRuns: 300} }

// Rechecks says that the job may run a suspect again: one that asks for no
// unattended runs gets none.
func (w Watch) Rechecks() bool { return w.AutoRuns > 0 && (w.AutoBisect || w.Schedule != "") }

func (w Watch) validate() error {
	switch {
	case w.ReceiveOnly && (w.Schedule != "" || w.AutoBisect):
		return refusal.Invalid("receive_only", "receive_only runs nothing, while schedule and auto_bisect do; give one or the other")
	case w.AutoBisect && w.AutoRuns == 0:
		return refusal.Invalid("auto_runs", "auto_runs is 0, which leaves auto_bisect no runs; raise it, or leave auto_bisect out")
	}
	if w.Schedule != "" {
		if _, err := schedule.Parse(w.Schedule); err != nil {
			return err
		}
	}
	return cmp.Or(ValidVariant(w.Variant), validRevisions("branch", w.Branch), within("auto_runs", w.AutoRuns, 0, MaxRuns))
}

// OwnVariant returns the leg of a matrix that the job's own runs stand for, or nothing if that is not known.
func (s Spec) OwnVariant() string {
	if s.Variant == "" && s.Runner == Local {
		return ci.ThisPlatform()
	}
	return s.Variant
}

// ValidVariant refuses what cannot name a leg of a matrix.
func ValidVariant(variant string) error {
	const longest = 200
	if len(variant) > longest || !utf8.ValidString(variant) || strings.ContainsFunc(variant, unicode.IsControl) || variant != strings.TrimSpace(variant) {
		return refusal.Invalid("variant", "variant cannot be %.40q; give one line of up to %d bytes with no space around it, such as linux/arm64", variant, longest)
	}
	return nil
}
