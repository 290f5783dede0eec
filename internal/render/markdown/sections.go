package markdown

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/git"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

// The limits that keep a report within the size of a comment on a forge.
const (
	mostCommits    = 80
	mostValues     = 6
	mostListed     = 12
	mostActs       = 20
	longestSubject = 80
	longestReason  = 500
)

// writer writes the sections of one report.
type writer struct {
	document
	Report
	inquiry  api.Inquiry
	rewrites []rewrite
}

// Markdown returns the report of an inquiry at any stage.
func (f Report) Markdown() string {
	w := f.writer()
	w.standing()
	if b := f.Bisection; b != nil {
		w.findings(*b)
		w.evidence(*b)
	} else {
		w.sides(*f.Comparison)
	}
	w.logs()
	w.history()
	w.reproduce()
	return w.String()
}

func (w *writer) standing() {
	i := w.inquiry
	title := link(fmt.Sprintf("%s %d", render.Capital(i.Kind), i.ID), api.Link(w.PublicURL, i.ID))
	if i.Job != nil {
		title += " of " + text(*i.Job)
	}
	w.line("## %s: %s", title, strings.ReplaceAll(i.Label(), "_", " "))
	w.paragraph("%s\n", text(i.Answer))
	w.item("Repository", link(text(i.Repo), i.Forge))
	spent := render.Count(i.Runs, "run")
	if b := w.Bisection; b != nil {
		w.item("Range", fmt.Sprintf("good %s, bad %s, %s", w.hash(b.Good), w.hash(b.Bad), render.Extent(b.RangeCommits, b.RangeSettings)))
		if b.ReusedRuns > 0 {
			spent += fmt.Sprintf(" and %d reused", b.ReusedRuns)
		}
	}
	if c := w.Comparison; c != nil && render.NeitherSide(*c) != "" {
		spent += ", " + render.NeitherSide(*c)
	}
	w.item("Spent", spent+", in "+render.Seconds(i.ActiveSeconds))
	w.item("Started", fmt.Sprintf("%s by %s", i.CreatedAt.UTC().Format("2006-01-02 15:04 UTC"), text(i.CreatedBy)))
	if i.Error == "" && !strings.Contains(i.Answer, i.Reason) {
		w.item("Last decision", text(i.Reason))
	}
	if i.Forecast != nil {
		w.item("Left", render.Forecast(*i.Forecast))
	}
	for _, note := range i.Notes {
		w.item("Note", clipped(w.public(note), longestReason))
	}
	if obstacle := cmp.Or(i.Error, i.Waiting); obstacle != "" {
		w.paragraph("What holds it up:")
		w.code("text", obstacle)
	}
}

func (w *writer) findings(b api.Bisection) {
	for _, culprit := range b.Culprits {
		w.culprit(render.Sought(b.Spec.Find), b, culprit)
	}
	w.patch()
	if bound := render.CouldMiss(b); bound != "" {
		w.paragraph("%s", bound)
	}
	if creep := b.Creep; creep != nil {
		w.paragraph("### Gradual change\n")
		w.item("In all", text(render.Change(b.Metric, creep.Effect)))
		w.item("Over", fmt.Sprintf("%s, from %s to %s", render.Count(creep.Commits, "commit"), w.commit(creep.First), w.commit(creep.Last)))
		w.item("Level along the range", text(render.Slope(b)))
	}
	for _, m := range b.Unplaced {
		if slope := render.UnplacedSlope(m); slope != "" {
			w.paragraph("### Change in %s, at no commit that is named\n", clipped(m.Name, longestSubject))
			w.item("In all", text(render.Change(&m.Metric, m.Effect)))
			w.item("Level along the range", text(slope))
		}
	}
	if b.Range != nil {
		w.paragraph("### Present range\n")
		w.item("Size", render.Count(b.Range.Commits, render.SuspectNoun(b)))
		w.item("First", w.commit(b.Range.First))
		w.item("Last", w.commit(b.Range.Last))
		if b.Leader != nil {
			w.item("Likeliest so far, and not yet named", w.commit(b.Leader.Commit)+", "+render.Probability(b.Leader.Probability))
		}
	}
	if len(b.OtherFailures)+len(b.Improvements)+len(b.Reverts) > 0 {
		w.paragraph("### Also in the range\n")
	}
	for _, other := range b.OtherFailures {
		w.line("- %s", text(w.public(render.OtherFailure(b, other))))
	}
	for _, better := range b.Improvements {
		w.item(render.Opposite(b.Spec.Find), text(render.Culprit(better)+": "+render.Change(b.MetricOf(better), better.Effect)))
	}
	for _, revert := range b.Reverts[:min(len(b.Reverts), mostListed)] {
		w.item("Reverted", w.commit(revert.Of)+", by "+w.hash(revert.By.Commit))
	}
}

func (w *writer) culprit(title string, b api.Bisection, c api.Culprit) {
	switch {
	case c.Setting != nil:
		w.paragraph("### %s: the setting %s\n", title, text(c.Setting.Name))
		w.item("Good", quoted(render.SettingValue(c.Setting.Good), longestReason))
		w.item("Bad", quoted(render.SettingValue(c.Setting.Bad), longestReason))
		w.item("Between them", render.Untested(c))
	case c.Commit == nil:
		w.paragraph("### %s: one of %s, hidden by those that cannot be tested\n", title, render.Hidden(c))
		var hashes []string
		for _, suspect := range abridged(c.Suspects, mostListed) {
			hashes = append(hashes, w.hash(suspect))
		}
		if len(hashes) < len(c.Suspects) {
			hashes = slices.Insert(hashes, mostListed/2, "…")
		}
		w.item("Suspects", strings.Join(hashes, ", "))
	default:
		w.paragraph("### %s: %s\n", title, w.commit(api.Commit{Commit: *c.Commit, About: c.About}))
		w.item("Commit", link("`"+*c.Commit+"`", git.CommitURL(w.inquiry.Forge, *c.Commit)))
		w.item("Author", quoted(c.Author, longestSubject))
	}
	if c.PullRequest != nil {
		w.item("Pull request", link(fmt.Sprint("PR ", *c.PullRequest), c.PullRequestURL))
	}
	if c.Merge != nil {
		w.item("Merged by", w.hash(*c.Merge))
	}
	if c.RevertedBy != nil {
		w.item("Reverted by", w.hash(*c.RevertedBy)+", so it is no longer in effect")
	}
	w.item("Change", text(render.Change(b.MetricOf(c), c.Effect)))
	for _, change := range render.OtherChanges(c) {
		w.line("  - %s", clipped(change, longestReason))
	}
	w.item("Runs", render.CulpritRuns(b.Metric, c))
	w.item("Probability", render.Probability(c.Probability))
	w.item("Check", text(render.RevertCheck(b.MetricOf(c), c, b.Spec.Find)))
	w.item("Parts", render.Split(c))
	for _, part := range render.Parts(c) {
		w.line("  - %s", quoted(part, longestReason))
	}
	w.explanation(c)
	if c.GoodRun != nil && c.BadRun != nil && w.PublicURL != "" {
		w.item("Logs", w.run(*c.GoodRun)+" (good), "+w.run(*c.BadRun)+" (bad)")
	}
	w.dependencies(b, c)
}

func (w *writer) evidence(b api.Bisection) {
	if len(b.Commits) == 0 {
		return
	}
	w.paragraph("### Evidence")
	metrics := b.EvidenceMetrics()
	var rows [][]string
	for _, c := range mostRun(b.Commits) {
		runs := fmt.Sprint(c.Runs)
		if c.Retries > 0 {
			runs += fmt.Sprintf(" (%d retried)", c.Retries)
		}
		row := []string{w.hash(c.Suspect().Commit), string(c.Verdict), fmt.Sprintf("%.2f", c.PBad), runs}
		for _, results := range render.CommitResults(b, metrics, c, mostValues) {
			row = append(row, text(results))
		}
		rows = append(rows, append(row, quoted(c.Suspect().Subject, longestSubject)))
	}
	headings := []string{render.Capital(render.SuspectNoun(b)), "Verdict", "P(bad)", "Runs"}
	for _, metric := range metrics {
		headings = append(headings, w.resultsHeading(metric))
	}
	w.table(append(headings, "Subject"), rows)
	if more := len(b.Commits) - len(rows); more > 0 {
		w.paragraph("The table leaves out %s with fewer runs.", render.Count(more, "commit"))
	}
	w.line("")
	for i, stage := range b.Stages {
		w.line("%d. %s", i+1, text(strings.TrimSuffix(stage.Title, ".")+": "+cmp.Or(stage.Outcome, "under way")))
	}
}

// mostRun keeps, in their order, the commits with the most runs.
func mostRun(commits []api.TestedCommit) []api.TestedCommit {
	ranked := slices.Clone(commits)
	slices.SortStableFunc(ranked, func(a, b api.TestedCommit) int { return b.Runs - a.Runs })
	dropped := map[string]bool{}
	for _, c := range ranked[min(len(ranked), mostCommits):] {
		dropped[c.Suspect().Commit] = true
	}
	return slices.DeleteFunc(slices.Clone(commits), func(c api.TestedCommit) bool { return dropped[c.Suspect().Commit] })
}

func (w *writer) sides(c api.Comparison) {
	row := func(name string, side api.Side) []string {
		commit := w.commit(side.Commit)
		if side.Patched {
			commit += ", with " + text(side.PatchName)
		} else if side.Merged {
			commit += ", merged onto A"
		}
		if settings := render.SideSettings(side); settings != "" {
			commit += ", " + quoted(settings, longestReason)
		}
		return []string{name, commit, fmt.Sprint(side.Runs), w.results(side.Failures, side.Values)}
	}
	w.paragraph("### Evidence")
	w.table([]string{"Side", "Commit", "Runs", w.resultsHeading(c.Metric)}, [][]string{row("A", c.A), row("B", c.B)})
	for i, change := range render.ComparedChanges(c) {
		if i == 0 {
			w.line("")
		}
		w.line("- %s", clipped(change, longestReason))
	}
	if c.Excludes != "" {
		w.paragraph("%s", text(c.Excludes))
	}
}

func (w *writer) resultsHeading(metric *api.Metric) string {
	if w.inquiry.JudgedMetrics > 1 {
		return "Results of " + clipped(metric.Name, longestSubject)
	}
	return "Results"
}

func (w *writer) results(failures int, values []float64) string {
	return text(render.Results(w.inquiry.Metric, failures, values, mostValues))
}

func (w *writer) logs() {
	if len(w.Examples) > 0 {
		w.paragraph("### Logs")
	}
	for _, e := range w.Examples {
		w.folded(fmt.Sprintf("%s: run %d of %s", render.Capital(e.Side), e.Run.ID, plain.Short(e.Run.Commit)), func() {
			result := strings.Join(slices.DeleteFunc([]string{w.outcome(e.Run), render.Changes(e.Run), e.Run.Detail}, func(s string) bool { return s == "" }), ", ")
			w.paragraph("Result: %s.", clipped(w.public(result), longestReason))
			if w.PublicURL != "" {
				w.line("The whole log is that of %s.", w.run(e.Run.ID))
			}
			w.code("text", w.public(tail(e.Log)))
		})
	}
}

// outcome says what an example gave. Of several metrics, that is in the one of the culprit that it shows.
func (w *writer) outcome(run api.Run) string {
	inquiry := w.inquiry
	if b := w.Bisection; b != nil && b.JudgedMetrics > 1 && len(b.Culprits) > 0 {
		inquiry.Metric = b.MetricOf(b.Culprits[0])
		run = run.In(inquiry.Metric.Name)
	}
	return render.NamedOutcome(inquiry, run)
}

func (w *writer) history() {
	if len(w.Acts) == 0 {
		return
	}
	w.paragraph("### What people did\n")
	if earlier := len(w.Acts) - mostActs; earlier > 0 {
		w.line("- Left out: %s.", render.Count(earlier, "earlier act"))
	}
	for _, act := range w.Acts[max(0, len(w.Acts)-mostActs):] {
		said := act.By + " " + act.Summary
		if act.Reason != "" {
			said += ": " + act.Reason
		}
		w.item(act.At.UTC().Format("2006-01-02 15:04 UTC"), quoted(w.public(said), longestReason))
	}
}

func (w *writer) hash(hash string) string {
	if !plain.IsHash(hash) {
		return quoted(hash, longestSubject)
	}
	return link("`"+plain.Short(hash)+"`", git.CommitURL(w.inquiry.Forge, hash))
}

func (w *writer) commit(c api.Commit) string {
	if !plain.IsHash(c.Commit) {
		return w.hash(c.Commit)
	}
	return w.hash(c.Commit) + " “" + quoted(c.Subject, longestReason) + "”"
}

func (w *writer) run(id int64) string {
	return link(fmt.Sprint("run ", id), api.RunLink(w.PublicURL, id))
}

// abridged keeps the two ends of a long list.
func abridged(items []string, most int) []string {
	if len(items) <= most {
		return items
	}
	return slices.Concat(items[:most/2], items[len(items)-most/2:])
}
