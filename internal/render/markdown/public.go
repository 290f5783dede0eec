package markdown

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/job"
)

// rewrite replaces what means something only on the machine that made a report.
type rewrite struct {
	local *regexp.Regexp
	with  string
}

var logsCommand = rewrite{regexp.MustCompile("`bisectd logs (\\d+)`"), "the log of run $1"}

// folderAs replaces a folder, with a pattern below it, where a path begins with it. That spares the same letters in a URL.
func folderAs(folder, below, with string) []rewrite {
	if !filepath.IsAbs(folder) || filepath.Dir(folder) == folder {
		return nil
	}
	return []rewrite{{regexp.MustCompile(`(^|[^\w./~-]|file://|-[IL])` + regexp.QuoteMeta(filepath.Clean(folder)) + below + `($|[^\w.-]|\.\s|\.$)`), "${1}" + with + "${2}"}}
}

// writer returns a writer of the report as others may read it.
func (f Report) writer() *writer {
	i := f.Inquiry()
	w := &writer{rewrites: slices.Concat(
		[]rewrite{logsCommand},
		folderAs(f.DataDir, `/local/checkouts/[^/\s]+/files`, "."), folderAs(f.DataDir, "", "DATA_DIR"),
		folderAs(i.Repo, "", "."), folderAs(f.Home, "", "~"),
	)}
	i.Answer, i.Reason, i.Error, i.Waiting = w.public(i.Answer), w.public(i.Reason), w.public(i.Error), w.public(i.Waiting)
	i.Spec = portable(i)
	if filepath.IsAbs(i.Repo) {
		i.Repo = path.Base(i.Repo)
	}
	if f.Bisection != nil {
		f.Bisection = new(*f.Bisection)
		f.Bisection.Inquiry = i
	} else {
		f.Comparison = new(*f.Comparison)
		f.Comparison.Inquiry = i
	}
	w.Report, w.inquiry = f, i
	return w
}

// public returns text without this machine's folders, or commands that need its data.
func (w *writer) public(text string) string {
	for _, r := range w.rewrites {
		// Twice, since two paths may share the character between them.
		text = r.local.ReplaceAllString(r.local.ReplaceAllString(text, r.with), r.with)
	}
	return text
}

// portable returns an inquiry's keys without those that belong to its server, its machine or its credentials.
func portable(i api.Inquiry) job.Spec {
	spec, usual := i.Spec, job.Default()
	spec.Watch, spec.Audience, spec.Posting = usual.Watch, usual.Audience, usual.Posting
	spec.RepoToken, spec.DeployKey, spec.Refs, spec.Unconfined = "", "", nil, false
	if filepath.IsAbs(spec.Repo) {
		spec.Repo = ""
	}
	return spec
}
