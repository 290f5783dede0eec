package web

import (
	"cmp"
	"net/http"
	"slices"

	"bisectd/internal/render"
	"bisectd/internal/service"

	"bisectd/internal/api"
	"bisectd/internal/bisect"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/stats"
)

// mostSuspects is how many stretches or hidden commits are listed.
const mostSuspects = 12

type bisectionPage struct {
	inquiryPage
	Bisection    *api.Bisection
	Older, Newer api.Commit
	// Levels holds those of the two ends, once both have run.
	Levels []float64
	// Stage is the one that Picture shows, which is nil before the first decision.
	Stage   int
	Picture *picture
	// Steps holds the decisions that can be replayed.
	Steps    []int64
	Suspects []suspectRow
	Commits  sheet[api.TestedCommit]

	names map[string]api.Commit
}

// suspectRow is a stretch of commits that the runs cannot yet tell apart.
type suspectRow struct {
	First, Last api.Commit
	Commits     int
	Probability float64
}

// Named describes one of the commits that the page mentions.
func (p bisectionPage) Named(hash string) api.Commit { return p.names[hash] }

// Hidden returns the first few commits among which a culprit hides.
func (p bisectionPage) Hidden(c api.Culprit) []api.Commit {
	return each(firstFew(c.Suspects), p.Named)
}

// Replayable says that the picture tells something, or will, and so is shown.
func (p bisectionPage) Replayable() bool {
	if p.Picture == nil {
		return false
	}
	return !p.Ended() || len(p.Bisection.Stages) > 1 || slices.ContainsFunc(p.Picture.Points, func(tested point) bool { return tested.Level != nil })
}

// Blamed says that a commit is a culprit, or the merge that brought one in.
func (p bisectionPage) Blamed(hash string) bool {
	return slices.ContainsFunc(p.Bisection.Culprits, func(c api.Culprit) bool {
		return slices.Contains(c.Suspects, hash) || c.Merge != nil && *c.Merge == hash
	})
}

// Charted lists the metrics that moved most at the culprits and those that creep, if the picture can show more than one.
func (p bisectionPage) Charted() (names []string) {
	b := p.Bisection
	add := func(name string) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, c := range b.Culprits {
		if len(c.Metrics) > 0 {
			add(c.Metrics[0].Name)
		}
	}
	if b.JudgedMetrics > 1 && (b.Creep != nil || len(b.Culprits) == 0) {
		add(b.Metric.Name)
	}
	for _, m := range b.Unplaced {
		if len(m.Levels) > 0 {
			add(m.Name)
		}
	}
	if len(names) < 2 {
		return nil
	}
	return names
}

// firstMetric is the one that the main line is drawn in unasked: that of the first culprit, which the answer speaks of.
func (p bisectionPage) firstMetric(stage api.Stage) string {
	if b := p.Bisection; b.JudgedMetrics > 1 && len(b.Culprits) > 0 && b.Creep == nil && (stage.Kind == api.MainStage || stage.Kind == api.WidenStage) {
		return b.MetricOf(b.Culprits[0]).Name
	}
	return ""
}

// Noun is the word for what the bisection chooses among.
func (p bisectionPage) Noun() string { return render.SuspectNoun(*p.Bisection) }

// Sought is the word for what the bisection looks for.
func (p bisectionPage) Sought() string { return render.Sought(p.Spec.Find) }

func firstFew[T any](items []T) []T { return items[:min(len(items), mostSuspects)] }

func (s *site) bisection() page {
	return page{template: "bisection", topics: inquiryTopics, load: func(r *http.Request) (any, error) {
		result, err := s.result(r, record.Bisection)
		if err != nil {
			return nil, err
		}
		b := result.Bisection
		p := bisectionPage{Bisection: b, Commits: sheetOf(r, b.Commits)}
		// The runs of one that failed lead to the logs that say why.
		first := map[bool]string{false: "commits", true: "runs"}[b.Error != ""]
		now, err := s.use(r).Moment(r.Context(), b.ID, 0)
		if err != nil {
			return nil, err
		}
		if p.inquiryPage, err = s.loadInquiry(r, b.Inquiry, now.Runs, first, "commits", "runs", "settings"); err != nil {
			return nil, err
		}
		p.Steps = each(p.decisions, func(d api.Decision) int64 { return d.ID })
		return &p, s.illustrate(r, &p, moment{now})
	}}
}

// illustrate adds the picture of the stage that is asked for, and the names of what the page mentions.
func (s *site) illustrate(r *http.Request, p *bisectionPage, m moment) (err error) {
	older, newer := p.Spec.Ends(p.Bisection.Good, p.Bisection.Bad)
	mentioned := []string{older, newer}
	for _, c := range p.Bisection.Culprits {
		mentioned = slices.Concat(mentioned, firstFew(c.Suspects), []string{*cmp.Or(c.Merge, new("")), *cmp.Or(c.RevertedBy, new(""))})
	}
	if len(m.Stages) > 0 {
		p.Stage = min(max(0, queryInt(r, "stage", m.defaultStage())), len(m.Stages)-1)
		p.Levels = endLevels(p.Bisection)
		if stage := m.Stages[p.Stage]; stage.Kind == api.ProxyStage {
			p.Picture, err = m.drawProxy(r.Context(), s.use(r), stage)
		} else {
			p.Picture = new(picture)
			*p.Picture, err = m.draw(r.Context(), s.use(r), stage, cmp.Or(r.FormValue("metric"), p.firstMetric(stage)))
			if p.Stage == m.mainStage() {
				p.Picture.showUnplaced(p.Bisection.Unplaced)
			}
			p.Suspects = suspects(p.Picture.Gaps, m.Line(stage))
		}
		if err != nil {
			return err
		}
	}
	for _, row := range p.Suspects {
		mentioned = append(mentioned, row.First.Commit, row.Last.Commit)
	}
	if p.names, err = s.use(r).Commits(r.Context(), p.ID, mentioned); err != nil {
		return err
	}
	p.Older, p.Newer = p.Named(older), p.Named(newer)
	for i, row := range p.Suspects {
		p.Suspects[i].First, p.Suspects[i].Last = p.Named(row.First.Commit), p.Named(row.Last.Commit)
	}
	return nil
}

// defaultStage is the stage to show unasked: the search under way, or else the last of the main line as it is.
func (m moment) defaultStage() int {
	all := m.Stages
	if last := len(all) - 1; all[last].State == bisect.Running && m.columns(all[last]) == nil {
		return last
	}
	return m.mainStage()
}

func (m moment) mainStage() int {
	for i, stage := range slices.Backward(m.Stages) {
		if stage.Kind == api.MainStage || stage.Kind == api.WidenStage {
			return i
		}
	}
	return 0
}

// endLevels returns what the ends' own runs gave, the older first, if both gave a level.
func endLevels(b *api.Bisection) []float64 {
	ends := b.Ends
	if ends == nil {
		ends = &api.Ends{Good: countedEnd(b, b.Good), Bad: countedEnd(b, b.Bad)}
	}
	if ends.Good.Level == nil || ends.Bad.Level == nil {
		return nil
	}
	if b.Spec.Find == job.Fix {
		return []float64{*ends.Bad.Level, *ends.Good.Level}
	}
	return []float64{*ends.Good.Level, *ends.Bad.Level}
}

// countedEnd reads an end's level from the tested commits, for a decision that was stored without its ends.
func countedEnd(b *api.Bisection, commit string) (end api.End) {
	for _, tested := range b.Commits {
		switch {
		case tested.Commit.Commit != commit || tested.Verdict == bisect.Skipped || tested.Verdict == bisect.Undecided:
		case len(tested.Values) > 0:
			end.Level = new(stats.Median(tested.Values))
		case b.Metric == nil:
			end.Level = new(float64(tested.Failures) / float64(tested.Runs))
		}
	}
	return end
}

// suspects lists the likeliest stretches, with their commits' hashes alone.
func suspects(gaps []bisect.Gap, l service.Line) []suspectRow {
	const least = 0.001
	likely := slices.DeleteFunc(slices.Clone(gaps), func(g bisect.Gap) bool { return g.Probability < least })
	slices.SortStableFunc(likely, func(a, b bisect.Gap) int { return cmp.Compare(b.Probability, a.Probability) })
	return each(firstFew(likely), func(g bisect.Gap) suspectRow {
		return suspectRow{api.Commit{Commit: l.At(g.First)}, api.Commit{Commit: l.At(g.Last)}, g.Last - g.First + 1, g.Probability}
	})
}
