package plain

import "testing"

func TestTextCannotActOnATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[31mred\x1b[0m":       "red",
		"a\x1b]0;title\x07b":       "ab",
		"over\rwritten\b":          "over written",
		"left\u202Eright":          "leftright",
		"größe 倉庫 \xff":            "größe 倉庫 \uFFFD",
		" two\n\tlines \u009b31m ": "two lines 31m",
	} {
		if got := Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestACarriageReturnEndsALine(t *testing.T) {
	if got := Text("10%\r50%\r\x1b[K100%\r\x1b[K\ndone\r\n\r\nbye\r\r\n"); got != "10%\n50%\n100%\ndone\n\nbye\n" {
		t.Errorf("got %q", got)
	}
}
