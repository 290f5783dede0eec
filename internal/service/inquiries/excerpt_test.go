package inquiries

import (
	"strings"
	"testing"
)

func TestAnExcerptShowsTheErrorThatTheEndOfALogLacks(t *testing.T) {
	noise := strings.Repeat("cc -Werror -c error.c -o error.o\n", 50)
	for _, cause := range []string{
		"app.c:3:10: fatal error: zlib.h: No such file or directory",
		"error[E0425]: cannot find value `x` in this scope",
		"\x1b[1m\x1b[31merror\x1b[0m: linker `cc` not found",
		"./main.go:5:2: undefined: x",
		"src/a.ts(1,7): error TS2322: Type 'string' is not assignable to type 'number'.",
		"ModuleNotFoundError: No module named 'Cython'",
		"[ERROR] COMPILATION ERROR :",
		"sh: 1: protoc: not found",
	} {
		got := excerpt(noise+cause+"\n"+noise+"make: *** [all] Error 2\n", "", 20)
		if first, _, _ := strings.Cut(got, "\n"); !strings.HasSuffix(first, cause[len(cause)-12:]) || !strings.HasSuffix(got, "Error 2") {
			t.Errorf("for %q:\n%s", cause, got)
		}
	}
	if got := excerpt("no licence\n"+noise, "no licence\n", 20); !strings.HasPrefix(got, "no licence\n...\n") {
		t.Errorf("standard error is missing:\n%s", got)
	}
	if got := excerpt("one\nerror: two\n", "error: two\n", 20); got != "one\nerror: two" {
		t.Errorf("a short log became %q", got)
	}
}
