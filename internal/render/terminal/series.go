package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/detect/regression"
	"bisectd/internal/measure"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

// Regressions draws a list of regressions.
func (s Screen) Regressions(regressions []api.Regression) {
	rows := make([][]string, len(regressions))
	for i, r := range regressions {
		found := "-"
		if len(r.Culprits) > 0 {
			found = plain.Short(r.Culprits[0].Commit)
			if more := len(r.Culprits) - 1; more > 0 {
				found += fmt.Sprintf(" and %d more", more)
			}
		} else if r.Bisection != nil {
			found = fmt.Sprint("bisection ", *r.Bisection)
		}
		rows[i] = []string{fmt.Sprint(r.ID), r.Status, r.Job, humanize.Time(r.CreatedAt), found, plain.Line(render.Regression(r))}
	}
	s.Table([]string{"ID", "STATUS", "JOB", "SEEN", "CULPRIT", "CHANGE"}, rows)
}

// Regression draws one regression whole.
func (s Screen) Regression(r api.Regression) {
	status := r.Status
	if r.DecidedBy != "" {
		status += " by " + plain.Line(r.DecidedBy)
	}
	s.line("Regression %d of job %s: %s.", r.ID, r.Job, plain.Line(render.Regression(r)))
	s.line("")
	s.line("  status   %s", status)
	s.line("  why      %s", plain.Line(r.Reason+" "+r.Waiting))
	if len(r.MachineChanges) > 0 {
		s.line("  machine  %s", render.Differences(r.MachineChanges))
	}
	s.line("  good     %s", plain.Line(render.Commit(api.Commit{Commit: r.Good, About: r.GoodAbout})))
	s.line("  bad      %s", plain.Line(render.Commit(api.Commit{Commit: r.Bad, About: r.BadAbout})))
	for _, culprit := range r.Culprits {
		s.line("  culprit  %s", plain.Line(render.Commit(api.Commit{Commit: culprit.Commit, About: culprit.About})))
		for _, change := range render.MetricChanges(culprit.Metrics) {
			s.line("           %s", plain.Line(change))
		}
	}
	for _, other := range r.Others {
		s.line("  also     %s", plain.Line(render.Shift(other)))
	}
	for _, act := range r.Acts {
		s.line("  history  %s", plain.Line(fmt.Sprintf("%s %s %s. %s", act.By, act.Summary, humanize.Time(act.At), act.Reason)))
	}
	s.tasks(r.Tasks)
}

func (s Screen) tasks(tasks []api.Task) {
	if len(tasks) == 0 {
		return
	}
	rows := make([][]string, len(tasks))
	for i, task := range tasks {
		id := "-"
		// No command shows a tick's measurement by its id.
		if task.Inquiry != nil && task.Purpose != "tick" {
			id = fmt.Sprint(*task.Inquiry)
		}
		rows[i] = []string{task.Purpose, id, task.State, humanize.Time(task.CreatedAt), cmp.Or(plain.Short(task.Commit), "-"), plain.Line(task.Problem)}
	}
	s.line("")
	s.Table([]string{"WORK", "ID", "STATE", "ADDED", "AT", "PROBLEM"}, rows)
}

// Series draws a list of series.
func (s Screen) Series(series []api.Series) {
	var changeHeads []string
	if slices.ContainsFunc(series, func(one api.Series) bool { return one.Change != nil }) {
		changeHeads = []string{"CHANGE", "DATE", "COMMITS"}
	}
	rows := make([][]string, len(series))
	for i, one := range series {
		lately := "-"
		if one.Kind != "metric" {
			if lately = fmt.Sprintf("failed %d of %d", one.Failures, one.Runs); one.Flips > 1 {
				lately += ", " + render.Count(one.Flips, "flip")
			}
		} else if len(one.Recent) > 0 {
			lately = plain.Line(measure.Human(one.Recent[len(one.Recent)-1], one.Unit))
		}
		state := "kept"
		if one.Regressed {
			state = "regressed"
		} else if one.Watched {
			state = "watched"
		}
		kind := one.Kind
		if one.TimesTest {
			kind = render.SeriesLabel(one)
		}
		rows[i] = slices.Concat([]string{fmt.Sprint("#", one.ID), kind, state, lately}, changeCells(one)[:len(changeHeads)], []string{plain.Line(one.Name + render.OnVariant(one.Variant))})
	}
	s.Table(slices.Concat([]string{"ID", "KIND", "STATE", "LATELY"}, changeHeads, []string{"NAME"}), rows)
}

func changeCells(series api.Series) []string {
	c := series.Change
	if c == nil {
		return []string{"-", "-", "-"}
	}
	size := render.SeriesChangeSize(series)
	if c.Status != string(regression.Confirmed) {
		size += " " + c.Status
	}
	return []string{size, render.Day(c.At), plain.Short(c.From.Commit) + ".." + plain.Short(c.To.Commit)}
}

// Watch draws what a server does for a job, and the last results of which something was left out.
func (s Screen) Watch(w api.Watch, leftOut []api.RunResult) {
	s.line("Job %s has %d series from %s, of which %d are left out.", w.Job, w.Series, render.Count(w.Results, "run"), w.LeftOut)
	if summary := render.HealthSummary(w.Health, ""); summary != "" && w.Results > 0 {
		s.line("Health: %s.", summary)
	}
	if w.Head != nil {
		s.line("Branch %s was last at %s.", plain.Line(w.Branch), plain.Line(render.Commit(*w.Head)))
	}
	if len(w.NextTicks) > 0 {
		s.line("Its schedule, %s, next ticks at %s.", plain.Line(w.Schedule), w.NextTicks[0].Local().Format(time.DateTime+" MST"))
	}
	s.line("Rechecks and bisections have taken %d of their %s in seven days.", w.Budget.Spent, render.Count(w.Budget.Runs, "run"))
	if w.Problem != "" {
		s.line("Problem: %s", plain.Line(w.Problem))
	}
	s.tasks(w.Ticks)
	if len(leftOut) == 0 {
		return
	}
	rows := make([][]string, len(leftOut))
	for i, r := range leftOut {
		why := plain.Line(r.LeftOut + " " + strings.Join(r.Notes, " "))
		rows[i] = []string{plain.Line(r.Run + render.OnVariant(r.Variant)), plain.Short(r.Commit.Commit), cmp.Or(why, "Its commit has yet to be looked for.")}
	}
	s.line("")
	s.Table([]string{"RUN", "AT", "LEFT OUT"}, rows)
}
