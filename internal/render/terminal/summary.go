package terminal

import (
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

// mostSuspects is how many commits are listed of those that hide a culprit.
const mostSuspects = 12

// Summary writes the answer of a bisection or a comparison, or where it stands.
func (s Screen) Summary(result api.Result) {
	inquiry := result.Inquiry()
	switch b := result.Bisection; {
	case inquiry.Error != "":
		s.line("%s", s.paint(bold, "It stopped: ")+plain.Text(inquiry.Error))
	case b != nil && len(b.Culprits) > 0:
		s.culprits(*b)
	default:
		s.paragraph("", s.paint(bold, plain.Line(inquiry.Answer)))
		if !selfEvident(result) {
			s.field("why", inquiry.Reason)
		}
		s.field("waiting", waitingFor(inquiry))
		if inquiry.Forecast != nil {
			s.field("left", render.Forecast(*inquiry.Forecast))
		}
	}
	if c := result.Comparison; c != nil {
		s.field("A", fmt.Sprintf("%s, %s", side(c.A), tally(c.Metric, c.A.Runs, c.A.Failures)))
		s.field("B", fmt.Sprintf("%s, %s", side(c.B), tally(c.Metric, c.B.Runs, c.B.Failures)))
		s.fields("metrics", render.ComparedChanges(*c))
		s.field("rules out", c.Excludes)
	}
	if b := result.Bisection; b != nil {
		s.fields("level", render.Slopes(*b))
	}
	s.line("")
	spent := render.Count(inquiry.Runs, "run")
	if b := result.Bisection; b != nil {
		s.alsoSeen(*b)
		if b.ReusedRuns > 0 {
			spent += fmt.Sprintf(" and %d reused,", b.ReusedRuns)
		}
	}
	if c := result.Comparison; c != nil && render.NeitherSide(*c) != "" {
		spent += ", " + render.NeitherSide(*c) + ","
	}
	for _, note := range inquiry.Notes {
		if strings.Contains(note, "\n") {
			s.line("%s", plain.Text(note)) // The end of a log keeps its lines.
		} else {
			s.paragraph("", plain.Line(note))
		}
	}
	s.line("%s", s.paint(faint, fmt.Sprintf("%s in %s.", spent, render.Seconds(inquiry.ActiveSeconds))))
}

// selfEvident says that the reason for a result would only repeat its answer.
func selfEvident(result api.Result) bool {
	inquiry := result.Inquiry()
	switch {
	case strings.Contains(inquiry.Answer, inquiry.Reason), inquiry.Qualifier != "":
		return true
	case result.Bisection != nil:
		return inquiry.Ended() && result.Bisection.RuledOut != nil
	}
	state := compare.State(inquiry.State)
	return state == compare.Better || state == compare.Worse
}

func (s Screen) field(label, text string) {
	if text != "" {
		s.paragraph("  "+s.paint(faint, pad(label, 13)), plain.Line(text))
	}
}

func tally(metric *api.Metric, runs, failures int) string {
	if metric != nil {
		return render.Count(runs, "run")
	}
	return fmt.Sprintf("%s in %s", render.Count(failures, "failure"), render.Count(runs, "run"))
}

func (s Screen) culprits(b api.Bisection) {
	title := render.Sought(b.Spec.Find)
	for i, c := range b.Culprits {
		if i > 0 {
			s.line("")
		}
		switch {
		case c.Setting != nil:
			s.line("%s the setting %s", s.paint(bold, title+":"), s.paint(yellow, c.Setting.Name))
			s.field("good", render.SettingValue(c.Setting.Good))
			s.field("bad", render.SettingValue(c.Setting.Bad))
			s.field("between", render.Untested(c))
		case c.Commit == nil:
			s.line("%s", s.paint(bold, fmt.Sprintf("%s: one of %s; those that cannot be tested hide it", title, render.Hidden(c))))
			s.suspects(b, c.Suspects)
		default:
			s.line("%s %s", s.paint(bold, title+":"), s.paint(yellow, *c.Commit))
			s.field("subject", c.Subject)
			s.field("author", c.Author)
			s.field("link", c.URL)
		}
		s.culprit(b, c)
		s.dependencies(b, c)
	}
}

func (s Screen) suspects(b api.Bisection, suspects []string) {
	subjects := map[string]string{}
	for _, tested := range b.Commits {
		subjects[tested.Commit.Commit] = tested.Subject
	}
	for i, suspect := range suspects {
		switch {
		case i < mostSuspects-1 || i == len(suspects)-1:
			s.line("  %s  %s", s.paint(yellow, plain.Short(suspect)), plain.Line(subjects[suspect]))
		case i == mostSuspects-1:
			s.line("  …")
		}
	}
}

func (s Screen) culprit(b api.Bisection, c api.Culprit) {
	if c.PullRequest != nil {
		s.field("pull request", fmt.Sprintf("PR %d %s", *c.PullRequest, c.PullRequestURL))
	}
	if c.Merge != nil {
		s.field("merged by", *c.Merge)
	}
	if c.RevertedBy != nil {
		s.field("reverted by", *c.RevertedBy+", so it is no longer in effect")
	}
	s.field("test", b.Spec.Test)
	s.field("change", render.Change(b.MetricOf(c), c.Effect))
	for _, change := range render.OtherChanges(c) {
		s.field("", change)
	}
	s.field("runs", render.CulpritRuns(b.Metric, c))
	s.field("probability", render.Probability(c.Probability))
	s.field("check", render.RevertCheck(b.MetricOf(c), c, b.Spec.Find))
	s.field("parts", render.Split(c))
	for _, part := range render.Parts(c) {
		s.field("", part)
	}
	if c.Split != nil {
		s.field("patch", fmt.Sprintf("`bisectd show %d --patch`", b.ID))
	}
	s.explanation(c)
	if c.GoodRun != nil && c.BadRun != nil {
		s.field("logs", fmt.Sprintf("`bisectd logs %d` (good), `bisectd logs %d` (bad)", *c.GoodRun, *c.BadRun))
	}
}

// alsoSeen writes the improvements, other failures and reverts of a range.
func (s Screen) alsoSeen(b api.Bisection) {
	if bound := render.CouldMiss(b); bound != "" {
		s.paragraph("", bound)
	}
	for _, better := range b.Improvements {
		s.paragraph("", fmt.Sprintf("%s at %s: %s.", render.Opposite(b.Spec.Find), render.Culprit(better), plain.Line(render.Change(b.MetricOf(better), better.Effect))))
	}
	for _, other := range b.OtherFailures {
		s.paragraph("", plain.Line(render.OtherFailure(b, other)))
	}
	const mostReverts = 2
	if len(b.Reverts) > mostReverts {
		s.line("Several commits were reverted within the range; --json lists them.")
		return
	}
	for _, revert := range b.Reverts {
		s.paragraph("", fmt.Sprintf("%s was reverted by %s.", render.Commit(revert.Of), render.Commit(revert.By)))
	}
}

// Evidence writes a bisection's stages and each tested commit.
func (s Screen) Evidence(b api.Bisection) {
	if len(b.Commits) == 0 {
		return
	}
	const mostValues = 4
	metrics := b.EvidenceMetrics()
	var rows [][]string
	for _, c := range b.Commits {
		row := []string{boundary(b, c) + plain.Short(c.Suspect().Commit), s.verdict(b, c), fmt.Sprintf("%.2f", c.PBad), fmt.Sprint(c.Runs), fmt.Sprint(c.Retries)}
		for _, results := range render.CommitResults(b, metrics, c, mostValues) {
			row = append(row, plain.Line(results))
		}
		rows = append(rows, append(row, render.Subject(c.Suspect().Subject)))
	}
	headings := []string{"  " + strings.ToUpper(render.SuspectNoun(b)), "VERDICT", "P(BAD)", "RUNS", "RETRIES"}
	for _, metric := range metrics {
		heading := "RESULTS"
		if b.JudgedMetrics > 1 {
			heading = render.Subject(metric.Name)
		}
		headings = append(headings, heading)
	}
	s.Table(append(headings, "SUBJECT"), rows)
	if len(b.Culprits) > 0 {
		s.line("%s", s.paint(faint, "> marks a "+strings.ToLower(render.Sought(b.Spec.Find))+", and ? a commit that may be one."))
	}
	s.line("")
	for i, stage := range b.Stages {
		s.paragraph(fmt.Sprintf("%d. ", i+1), plain.Line(strings.TrimSuffix(strings.TrimSuffix(stage.Title, ".")+": "+stage.Outcome, ": ")))
	}
	s.line("")
}

// boundary marks the commits at which a change was found.
func boundary(b api.Bisection, c api.TestedCommit) string {
	for _, culprit := range b.Culprits {
		if slices.Contains(culprit.Suspects, c.Suspect().Commit) {
			return map[bool]string{true: "> ", false: "? "}[len(culprit.Suspects) == 1]
		}
	}
	return "  "
}

// verdict also says on which side a flaky commit lies, where that is known.
func (s Screen) verdict(b api.Bisection, c api.TestedCommit) string {
	switch sure := float64(b.Spec.Confidence); {
	case c.Verdict == bisect.Flaky && c.PBad >= sure:
		return s.paint(red, "bad, flaky")
	case c.Verdict == bisect.Flaky && c.PBad <= 1-sure:
		return s.paint(green, "good, flaky")
	}
	return s.paint(map[bisect.Verdict]style{bisect.Good: green, bisect.Bad: red, bisect.Flaky: yellow}[c.Verdict], string(c.Verdict))
}

// Runs writes a line for each run.
func (s Screen) Runs(result api.Result, runs []api.Run) {
	metric := result.Inquiry().Metric
	rows := make([][]string, len(runs))
	for i, run := range runs {
		kind := run.Origin
		switch {
		case run.Voided:
			kind = "voided"
		case run.Reused:
			kind = "reused"
		}
		rows[i] = []string{fmt.Sprint(run.ID), plain.Short(run.Commit), s.paint(outcomeStyle(run), plain.Line(render.Outcome(metric, run))), s.runSide(result, run), took(run), built(run), kind, aboutRun(run)}
	}
	s.Table([]string{"RUN", "COMMIT", "RESULT", "SIDE", "TIME", "BUILD", "ORIGIN", "SUBJECT"}, rows)
}

func built(run api.Run) string {
	if run.BuildSeconds == 0 {
		return "-"
	}
	return render.Seconds(run.BuildSeconds)
}
