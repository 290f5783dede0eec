package terminal

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/render"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
)

const (
	widestStrip  = 72
	mostInFlight = 4
	// clearLead is the probability from which a suspect is shown in place of the range.
	clearLead = 0.5
)

// Progress shows a bisection or a comparison as it goes: a line for each run and, on a live
// screen, a panel below them that is drawn again.
type Progress struct {
	Screen Screen

	// panel holds the columns of each line to erase before the next drawing.
	panel   []int
	begun   bool
	stage   string
	waiting string
	fold    fold
	// wrote is when the last line about runs was written.
	wrote time.Time
}

// Show writes what is new: the runs that finished since the last call, and the present state.
func (p *Progress) Show(result api.Result, finished []api.Run, now time.Time) error {
	// One write, so that the panel does not flicker.
	var frame bytes.Buffer
	s, inquiry := p.Screen, result.Inquiry()
	s.Out = &frame
	p.erase(s)
	if !p.begun && inquiry.Reason != "" {
		p.begun = true
		s.opening(result)
	}
	var all []api.Stage
	if result.Bisection != nil {
		all = result.Bisection.Stages
	}
	for i, run := range finished {
		p.announce(s, result, slices.IndexFunc(all, func(stage api.Stage) bool {
			return slices.ContainsFunc(stage.Points, func(point api.StagePoint) bool { return slices.Contains(point.Runs, run.ID) })
		}))
		if p.fold.hold(inquiry.Metric, run) {
			continue
		}
		p.unfold(s, result)
		if run.BuildSeconds > 0 {
			s.row(s.paint(faint, pad("build", 8)+" "+pad(plain.Short(run.Commit)+"  "+buildKind(inquiry, run), 25)+" "+render.Seconds(run.BuildSeconds)))
		}
		s.row(s.runLine(result, run, i == len(finished)-1))
		p.wrote = now
	}
	if len(p.fold.held) > 0 && (inquiry.Ended() || now.Sub(p.wrote) >= longestSilence) {
		p.unfold(s, result)
		p.wrote = now
	}
	if !inquiry.Ended() {
		p.announce(s, result, len(all)-1)
	}
	// A run that is attempted again stops waiting for a moment, which is no news.
	if waiting := waitingFor(inquiry); waiting != p.waiting && (waiting != "" || len(finished) > 0) {
		if p.waiting = waiting; waiting != "" && !s.Live {
			s.line("waiting: %s", plain.Line(waiting))
		}
	}
	if s.Live && !inquiry.Ended() {
		// What scrolls off the screen could not be erased.
		rows := s.panel(result, now)
		if len(p.fold.held) > 0 {
			rows = slices.Insert(rows, 0, p.fold.summary())
		}
		for _, row := range rows[:min(len(rows), s.Height()-1)] {
			p.panel = append(p.panel, s.row(row))
		}
	}
	_, err := frame.WriteTo(p.Screen.Out)
	return err
}

// Skip takes the opening and the stages so far for written.
func (p *Progress) Skip(result api.Result) {
	if p.begun = true; result.Bisection != nil && len(result.Bisection.Stages) > 0 {
		p.stage = result.Bisection.Stages[len(result.Bisection.Stages)-1].Title
	}
}

// announce writes the title of a stage, unless it is the usual first one or the last one written.
func (p *Progress) announce(s Screen, result api.Result, at int) {
	if (at > 0 || at == 0 && p.begun && result.Bisection.Proxy != nil) && result.Bisection.Stages[at].Title != p.stage {
		p.unfold(s, result)
		p.stage = result.Bisection.Stages[at].Title
		s.line("%s", s.paint(bold, plain.Line(p.stage)))
	}
}

// unfold writes the runs that were held back, on one line.
func (p *Progress) unfold(s Screen, result api.Result) {
	if len(p.fold.held) == 1 {
		s.row(s.runLine(result, p.fold.held[0], false))
	} else if len(p.fold.held) > 1 {
		s.paragraph("", p.fold.summary())
	}
	p.fold.held = nil
}

// Say writes a line above the panel.
func (p *Progress) Say(text string) {
	p.erase(p.Screen)
	p.Screen.line("%s", plain.Text(text))
}

// Close takes the panel away.
func (p *Progress) Close() {
	if p.erase(p.Screen); len(p.fold.held) > 0 {
		p.Screen.paragraph("", p.fold.summary())
		p.fold.held = nil
	}
}

func (p *Progress) erase(s Screen) {
	if len(p.panel) == 0 {
		return
	}
	// A screen that was narrowed since has wrapped the lines.
	rows, width := 0, s.Width()
	for _, columns := range p.panel {
		rows += max(1, (columns+width-1)/width)
	}
	fmt.Fprint(s.Out, "\r", ansi.CursorUp(rows), ansi.EraseScreenBelow)
	p.panel = nil
}

func waitingFor(inquiry api.Inquiry) string {
	if inquiry.State == "paused" && inquiry.Waiting == "" {
		return fmt.Sprintf("it is paused; `bisectd resume %d` goes on", cmp.Or(inquiry.ProxyOf, inquiry.ID))
	}
	for _, run := range inquiry.InFlight {
		if inquiry.Waiting == "" && run.Waiting != "" && run.Waiting != record.WaitsForPerson {
			return fmt.Sprintf("run %d: %s", run.ID, run.Waiting)
		}
	}
	return inquiry.Waiting
}

func (s Screen) opening(result api.Result) {
	if c := result.Comparison; c != nil {
		s.paragraph(s.paint(bold, fmt.Sprintf("Comparison %d: ", c.ID)), fmt.Sprintf("%s, A is %s and B is %s", plain.Line(render.AllJudged(c.Inquiry)), side(c.A), side(c.B)))
		return
	}
	b := result.Bisection
	opening := plain.Line(render.AllJudged(b.Inquiry)) + ", " + render.Searched(*b, plain.Short)
	if b.ReusedRuns > 0 {
		opening += ", with " + render.Count(b.ReusedRuns, "earlier run")
	}
	s.paragraph(s.paint(bold, fmt.Sprintf("Bisection %d: ", b.ID)), opening)
}

func side(s api.Side) string {
	name := plain.Short(s.Commit.Commit)
	if s.Patched {
		name = "A with " + plain.Line(s.PatchName)
	} else if s.Merged {
		name += " merged onto A"
	}
	return strings.TrimSpace(name + " " + render.SideSettings(s))
}

// buildKind is empty unless the job keeps files.
func buildKind(inquiry api.Inquiry, run api.Run) string {
	if len(inquiry.Spec.Keep) == 0 {
		return ""
	}
	return map[bool]string{true: "incremental", false: "clean"}[run.Incremental]
}

// runLine says what a run gave. In a log, the latest also says where the search stands.
func (s Screen) runLine(result api.Result, run api.Run, latest bool) string {
	inquiry := result.Inquiry()
	text := fmt.Sprintf("%s %s  %s", s.paint(faint, pad(fmt.Sprint("run ", run.ID), 8)), plain.Short(run.Commit),
		s.paint(outcomeStyle(run), pad(plain.Line(render.NamedOutcome(inquiry, run)), 10)))
	text += " " + pad(s.runSide(result, run), 5) + " " + s.paint(faint, pad(took(run), 7)) + " " + aboutRun(run)
	if b := result.Bisection; b != nil && b.Range != nil && latest && !s.Live {
		standing := render.Count(b.Range.Commits, "suspect") + " left"
		if leadsClearly(b.Leader) {
			standing = fmt.Sprintf("%s leads at %s", plain.Short(b.Leader.Commit.Commit), render.Probability(b.Leader.Probability))
		}
		text = pad(text, 80) + "  [" + standing + "]"
	}
	return text
}

// runSide says good or bad, or A or B; and ? of a value whose side is not yet known.
func (s Screen) runSide(result api.Result, run api.Run) string {
	side := render.RunSide(result, run)
	if side == "" {
		return map[bool]string{true: "?", false: "-"}[run.Value != nil && result.Bisection != nil]
	}
	return s.paint(map[string]style{"good": green, "bad": red}[side], side)
}

// leadsClearly says that a range would mislead beside the leader: one just
// short of the confidence leaves a range of many unlikely commits.
func leadsClearly(leader *api.Leader) bool { return leader != nil && leader.Probability >= clearLead }

// aboutRun says what else there is to know of a run, or else its commit's subject.
func aboutRun(run api.Run) string {
	var remarks []string
	if changes := render.Changes(run); changes != "" {
		remarks = append(remarks, changes)
	}
	if run.Retries > 0 {
		remarks = append(remarks, "after "+render.Count(run.Retries+1, "attempt"))
	}
	if run.Detail != "" && run.Outcome != outcome.Failure && run.Outcome != outcome.Timeout {
		remarks = append(remarks, ansi.Truncate(plain.Line(run.Detail), 200, "…"))
	}
	subject := render.Subject(run.Subject)
	if len(remarks) == 0 {
		return subject
	}
	return "(" + strings.Join(remarks, "; ") + ") " + subject
}

func outcomeStyle(run api.Run) style {
	switch {
	case run.Value != nil:
		return ""
	case run.Outcome == outcome.Pass:
		return green
	case run.Outcome == outcome.Failure || run.Outcome == outcome.Timeout:
		return red
	}
	return yellow
}

func (s Screen) panel(result api.Result, now time.Time) []string {
	inquiry, rows := result.Inquiry(), []string{""}
	add := func(label, text string) { rows = append(rows, s.paint(faint, pad(label, 9))+text) }
	if b := result.Bisection; b == nil {
		add("So far", plain.Line(inquiry.Answer))
	} else {
		rows = append(rows, s.stripRows(*b)...)
		if b.Range != nil && !leadsClearly(b.Leader) {
			add("Range", fmt.Sprintf("%s, %s to %s", render.Count(b.Range.Commits, "commit"), plain.Short(b.Range.First.Commit), plain.Short(b.Range.Last.Commit)))
		}
		if l := b.Leader; l != nil {
			add("Suspect", fmt.Sprintf("%s  %s  %s", plain.Short(l.Commit.Commit), s.paint(bold, render.Probability(l.Probability)), plain.Line(l.Subject)))
		}
	}
	for i, run := range inquiry.InFlight {
		if i == mostInFlight {
			add("", fmt.Sprintf("and %d more", len(inquiry.InFlight)-i))
			break
		}
		doing := "queued"
		if run.StartedAt != nil {
			// An attempt reports its first phase only after a moment.
			doing = strings.TrimPrefix(fmt.Sprintf("%s, %s", run.Phase, now.Sub(*run.StartedAt).Round(time.Second)), string(attempt.Waiting)+", ")
		}
		add("Running", fmt.Sprintf("%s  %s  %s", plain.Short(run.Commit), s.paint(cyan, doing), aboutRun(run)))
	}
	if waiting := waitingFor(inquiry); waiting != "" {
		add("Waiting", s.paint(yellow, plain.Line(waiting)))
	}
	add("Why", plain.Line(inquiry.Reason))
	if inquiry.Forecast != nil {
		add("Left", render.Forecast(*inquiry.Forecast))
	}
	return rows
}

// stripRows draws the latest stage that searches a line.
func (s Screen) stripRows(b api.Bisection) []string {
	older, newer := s.paint(green, "good"), s.paint(red, "bad")
	if b.Spec.Find == job.Fix {
		older, newer = newer, older
	}
	for i := len(b.Stages) - 1; i >= 0; i-- {
		if len(b.Stages[i].Gaps) > 0 {
			line, pointers := s.strip(b.Stages[i], min(widestStrip, s.Width()-16))
			return []string{pad(older, 9) + line + " " + newer, pad("", 9) + pointers}
		}
	}
	return nil
}
