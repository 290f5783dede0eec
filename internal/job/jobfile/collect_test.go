package jobfile

import (
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
)

func TestWhatTheBuildReadsIsCarriedAndWhatItWritesIsNot(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Start", gittest.Files{".gitignore": "local.mk\n", "main.go": "x"})
	repo.Write(gittest.Files{"bench.c": "x", "bench.mk": "x", "app": "x", "local.mk": "x", "lib.o": "\x00"})
	for build, want := range map[string]string{
		"cc -o app bench.c lib.o main.go":                               "bench.c",
		"make -f bench.mk -f local.mk app":                              "bench.mk",
		"tool --config=./bench.mk >app":                                 "bench.mk",
		"CONFIG=bench.mk tool <bench.c >app":                            "bench.c bench.mk",
		"test -e bench.mk || cp bench.c app":                            "bench.c",
		`bash <(tool); X= cat "$X" $(tool) <(tool) *.c <<<x; touch app`: "",
	} {
		spec := job.Default()
		spec.Repo, spec.Build, spec.Command = repo.Dir, build, []string{"./app"}
		got, err := Collect(t.Context(), spec, repo.Dir)
		var names []string
		for _, file := range got.Files {
			names = append(names, file.Path)
		}
		if err != nil || strings.Join(names, " ") != want {
			t.Errorf("%s: carried %q, %v", build, names, err)
		}
	}
}
