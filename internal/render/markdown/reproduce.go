package markdown

import (
	"fmt"
	"strings"

	"bisectd/internal/api"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/plain"
	"bisectd/internal/render"
)

// longestPatch leaves a report within the size of a comment.
const longestPatch = 16 << 10

// continued stands between the parts of a command, each on a line of its own.
const continued = " \\\n  "

// command returns a command line that asks the same again, and the keys that no flag of it can give.
func command(result api.Result) (line string, withoutFlag []string) {
	parts, withoutFlag := render.Command(result)
	return strings.Join(parts, continued), withoutFlag
}

func (w *writer) reproduce() {
	i := w.inquiry
	w.paragraph("### Reproduce")
	line, withoutFlag := command(w.Result)
	w.code("sh", w.public(line))
	needs := w.needs()
	if len(withoutFlag) > 0 {
		needs += fmt.Sprintf(" No flag gives `%s`: for that, save the settings below and pass them with `--job FILE`.", strings.Join(withoutFlag, "`, `"))
	}
	w.paragraph("%s", needs)
	if w.Comparison != nil {
		w.patch()
	}
	if i.Job != nil && w.PublicURL != "" {
		w.paragraph("With a token for the server, and the job as it is now:")
		w.code("sh", w.public(strings.Join(render.ServerCommand(w.Result, w.PublicURL), continued)))
	}
	w.folded("Settings", func() {
		settings, _ := jobfile.Format(i.Spec) // They were read from JSON.
		w.paragraph("It asks for %s confidence within %s. The keys that differ from their defaults:", w.confidence(), render.Count(i.Spec.MaxRuns, "run"))
		w.code("yaml", w.public(string(settings)))
	})
}

// needs says what the command needs of its reader.
func (w *writer) needs() string {
	needs := "Run it from a folder that holds any script, overlay or patch that it names."
	if w.inquiry.Spec.Repo == "" {
		needs = "Run it in a clone, with any script, overlay or patch that it names."
	}
	if c := w.Comparison; c != nil && c.B.Merged {
		needs += " Give the pull request's ref as B to have it merged onto A again."
	}
	return needs
}

// patch gives a comparison's patch, or the parts of a culprit, if a copy of it would still apply, and otherwise says where it is.
func (w *writer) patch() {
	content := string(w.Patch.Content)
	switch {
	case content == "":
	case len(content) <= longestPatch && inert(plain.Text(content)) == content:
		w.folded("The patch", func() {
			w.paragraph("Save it as %s.", text(w.Patch.Name))
			w.code("diff", content)
		})
	case w.PublicURL != "":
		w.paragraph("Download %s.", link(text(w.Patch.Name), fmt.Sprintf("%s/%ss/%d/patch", w.PublicURL, w.inquiry.Kind, w.inquiry.ID)))
	default:
		w.paragraph("%s cannot be shown here; ask the sender of this report for it.", text(w.Patch.Name))
	}
}
