package markdown

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/plain"
)

// apart is a space without width. It keeps a forge from reading a mention, a reference or a link.
const apart = "&#8203;"

var (
	punctuation = strings.NewReplacer(
		`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "$", `\$`,
		"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@"+apart, "#", `\#`+apart, "!", "!"+apart, "://", ":"+apart+"//", "www.", "www"+apart+".", "\u200b", apart,
	)
	// blockMark matches what would start a list, a rule or a forge's command at the start of a line.
	blockMark = regexp.MustCompile(`^(\d*)([-+=/]|[.)]( |$))`)
	// reference matches the start of GitLab's links to a label, a milestone, a snippet or an epic, and of GH-12 or an issue tracker's key.
	reference = regexp.MustCompile(`([~%$&])([\pL\pN_"])|\b((?i:gh)-|[A-Z][A-Z0-9_]+-)(\d)`)
	// anyHash matches what a forge would link to a commit, and hashPart what is too short for that.
	anyHash  = regexp.MustCompile(`(?i)\b[0-9a-f]{7,}\b`)
	hashPart = regexp.MustCompile(`.{6}`)
	// slashLine is a command to GitLab and to bots, which do not all see that it stands in a code block.
	slashLine = regexp.MustCompile(`(?m)^/`)
	backticks = regexp.MustCompile("`+")
)

// text returns users' text on one line, as Markdown that shows just that text.
func text(s string) string {
	s = reference.ReplaceAllString(plain.Line(s), "${1}${3}\u200b${2}${4}")
	return blockMark.ReplaceAllString(punctuation.Replace(s), `$1\$2`)
}

// quoted is clipped for text that is wholly a user's, in which not even a hash becomes a link.
func quoted(s string, length int) string {
	return text(anyHash.ReplaceAllStringFunc(ansi.Truncate(plain.Line(s), length, "…"), func(hash string) string {
		return hashPart.ReplaceAllString(hash, "${0}\u200b")
	}))
}

// inert keeps a block's lines from being commands.
func inert(lines string) string { return slashLine.ReplaceAllString(lines, " /") }

// clipped is text that is at most so many characters long.
func clipped(s string, length int) string { return text(ansi.Truncate(plain.Line(s), length, "…")) }

// link returns a label that is Markdown already, linked if the address is one on the web.
func link(label, address string) string {
	target, err := url.Parse(address)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" {
		return label
	}
	return fmt.Sprintf("[%s](%s)", label, strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "|", "%7C", "<", "%3C").Replace(target.String()))
}

// document is Markdown that is being written.
type document struct{ strings.Builder }

func (d *document) line(format string, args ...any) { fmt.Fprintf(d, format+"\n", args...) }

func (d *document) paragraph(format string, args ...any) { d.line("\n"+format, args...) }

// item adds a labelled item to a list, unless it is empty.
func (d *document) item(label, markdown string) {
	if markdown != "" {
		d.line("- %s: %s", label, markdown)
	}
}

func (d *document) table(header []string, rows [][]string) {
	d.paragraph("| %s |", strings.Join(header, " | "))
	d.line("|%s", strings.Repeat("---|", len(header)))
	for _, row := range rows {
		d.line("| %s |", strings.Join(row, " | "))
	}
}

// code adds a block whose fence is longer than any within it.
func (d *document) code(language, content string) {
	content, fence := inert(plain.Text(content)), "```"
	for _, run := range backticks.FindAllString(content, -1) {
		if len(run) >= len(fence) {
			fence = run + "`"
		}
	}
	d.paragraph("%s%s\n%s\n%[1]s", fence, language, strings.TrimRight(content, "\n"))
}

// folded adds a block that a reader opens. The summary holds no user's text.
func (d *document) folded(summary string, content func()) {
	d.paragraph("<details><summary>%s</summary>", summary)
	content()
	d.paragraph("</details>")
}
