package markdown

import (
	"fmt"
	"slices"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/render"
)

// longestComment is the size that GitHub takes, less room for a mark; GitLab takes more.
const longestComment = 65_000

// Answer returns the result that is reported.
func (f Report) Answer() api.Result { return f.Result }

// Page returns the address at which others can see more of an inquiry, or "".
func (f Report) Page(id int64) string {
	if f.PublicURL != "" {
		return api.Link(f.PublicURL, id)
	}
	return f.CIPage
}

// Comment tells a pull request or a commit of some culprits, or of a comparison, and mentions the login of
// their author, if one is given. It holds no log, since more people may read a forge than may read the runs.
func (f Report) Comment(culprits []api.Culprit, author string) string {
	w := f.writer()
	if author != "" {
		fmt.Fprintf(w, "@%s, ", author)
	}
	if b := f.Bisection; b != nil {
		named := render.Count(len(culprits), strings.ToLower(render.Sought(b.Spec.Find))) + " here"
		if b.Spec.Test != "" {
			named += " for the test " + quoted(b.Spec.Test, longestReason)
		}
		w.line("%s named %s, at %s confidence.", w.subject(), named, w.confidence())
		for _, culprit := range culprits[:min(len(culprits), mostListed)] {
			culprit.PullRequest, culprit.Author, culprit.GoOn = nil, "", ""
			culprit.Message, culprit.Files, culprit.FileCount = "", nil, 0
			w.culprit(render.Sought(b.Spec.Find), *b, culprit)
		}
		w.paragraph("It searched %s.", render.Searched(*b, w.hash))
	} else {
		w.line("%s tested this pull request (B) against %s (A), at %s confidence.", w.subject(), w.hash(f.Comparison.A.Commit.Commit), w.confidence())
		w.paragraph("**%s**", clipped(w.inquiry.Answer, 2*longestReason))
		w.sides(*f.Comparison)
	}
	short := w.String()
	if line, withoutFlag := command(w.Result); w.inquiry.Spec.Runner == job.Local && len(withoutFlag) == 0 {
		w.folded("Reproduce", func() {
			w.code("sh", w.public(line))
			w.paragraph("%s", w.needs())
		})
	}
	if w.Len() > longestComment {
		return short
	}
	return w.String()
}

// Withdrawal takes a comment back, and says who gave cause.
func (f Report) Withdrawal() string {
	w := f.writer()
	w.line("**Withdrawn.** The answer that %s gave here no longer holds.", w.subject())
	for _, act := range slices.Backward(f.Acts) {
		if record.Verb(act.Verb).Voids() {
			w.paragraph("%s", quoted(w.public(act.By+" "+act.Summary+": "+act.Reason), longestReason))
			break
		}
	}
	switch b := f.Bisection; {
	case !w.inquiry.Ended():
		w.paragraph("More runs are needed. If they lead here again, this comment will say so.")
	case b != nil && len(b.Culprits) > 0:
		w.paragraph("It has since ended with another answer.")
	default:
		w.paragraph("It has since ended: %s.", strings.ReplaceAll(w.inquiry.Label(), "_", " "))
	}
	return w.String()
}

// subject names the inquiry, and links to it. Without a server its number means nothing to others.
func (w *writer) subject() string {
	i := w.inquiry
	name := "bisectd's " + i.Kind
	if w.PublicURL != "" {
		name += fmt.Sprint(" ", i.ID)
	}
	if name = link(name, w.Page(i.ID)); i.Job != nil {
		name += " of " + text(*i.Job)
	}
	return name
}

func (w *writer) confidence() string {
	return fmt.Sprintf("%.6g%%", 100*float64(w.inquiry.Spec.Confidence))
}
