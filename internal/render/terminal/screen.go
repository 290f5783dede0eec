// Package terminal shows results on a terminal or in a CI log. Users' text is
// made plain before it is written.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Screen is a place to write to.
type Screen struct {
	Out io.Writer
	// Live says that lines can be drawn again, and Colour that they can be styled.
	Live, Colour bool
	// Width and Height return the columns and rows of a live screen.
	Width, Height func() int
}

// On returns the screen of a file, honouring NO_COLOR and dumb terminals.
func On(file *os.File) Screen {
	live := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	size := func() (width, height int) {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
		return 80, 24
	}
	var out io.Writer = file
	if os.Getenv("GITHUB_ACTIONS") == "true" {
		out = actionsLog{file}
	}
	return Screen{
		Out: out, Live: live, Colour: live && os.Getenv("NO_COLOR") == "",
		Width:  func() int { width, _ := size(); return width },
		Height: func() int { _, height := size(); return height },
	}
}

// style is the parameter of an ANSI sequence.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

func (s Screen) paint(style style, text string) string {
	if !s.Colour || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// line writes one line whole.
func (s Screen) line(format string, args ...any) {
	fmt.Fprintf(s.Out, format+"\n", args...)
}

// paragraph writes text after a label. On a live screen it breaks between words, and goes on under its own start.
func (s Screen) paragraph(label, text string) {
	if indent := ansi.StringWidth(label); s.Live {
		text = strings.ReplaceAll(ansi.Wordwrap(text, max(1, s.Width()-indent), ""), "\n", "\n"+pad("", indent))
	}
	fmt.Fprintln(s.Out, label+text)
}

// row writes one line, cut to a live screen's width, and returns its columns.
func (s Screen) row(text string) int {
	if s.Live {
		text = ansi.Truncate(text, s.Width()-1, "…")
	}
	fmt.Fprintln(s.Out, text)
	return ansi.StringWidth(text)
}

// pad fills text to a width in columns, whatever its script or style.
func pad(text string, width int) string {
	return fmt.Sprintf("%s%*s", text, max(0, width-ansi.StringWidth(text)), "")
}

// Table writes rows in aligned columns, under a heading. Cells must be plain text.
func (s Screen) Table(heading []string, rows [][]string) {
	widths := make([]int, len(heading))
	rows = append([][]string{heading}, rows...)
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], ansi.StringWidth(cell)+2)
		}
	}
	for n, row := range rows {
		text := ""
		for i, cell := range row {
			text += pad(cell, widths[i])
		}
		if n == 0 {
			text = s.paint(faint, text)
		}
		s.row(strings.TrimRight(text, " "))
	}
}
