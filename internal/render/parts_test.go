package render

import (
	"testing"

	"bisectd/internal/api"
)

func TestPartsNameTheirLinesAndFunctions(t *testing.T) {
	lines := func(start, count int, heading string) api.Hunk {
		return api.Hunk{Kind: "lines", OldLines: 2, NewStart: start, NewLines: count, Heading: heading}
	}
	const c = "static int utflen (lua_State *L) {"
	for want, hunks := range map[string][]api.Hunk{
		"f: line 3, lines 7 to 9 (below utflen)":         {lines(3, 1, c), lines(7, 3, c)},
		"f: 2 lines removed before line 5 (below Parse)": {lines(4, 0, "func (p *Parser) Parse(text string) (Tree, error) {")},
		"f: line 1, line 8 (below main)":                 {lines(1, 1, "import ("), lines(8, 1, "func main() {")},
	} {
		if got := Parts(api.Culprit{Parts: []api.Part{{Path: "f", Hunks: hunks}}})[0]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
