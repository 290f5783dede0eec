package jobfile

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
)

const nightly = "name: nightly\nrepo: /repo\ncommand: [./bench.sh, --size, \"10\"]\nmetric: latency\nmin_effect: 5%\ntimeout: 90m\nbuild: |\n  make\n  make bench\n"

func read(t *testing.T, text string) job.Spec {
	t.Helper()
	file, err := Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	spec, err := job.Default().With(file.Keys)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := read(t, nightly)
	if want.MinEffect.Size != 0.05 || want.Build != "make\nmake bench\n" || len(want.Command) != 3 {
		t.Fatalf("read %+v", want)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(nightly)
	formatted, err := Format(want)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"\uFEFF" + nightly, strings.ReplaceAll(nightly, "\n", "\r\n"), wide, "# Nightly\n---\n" + nightly, string(formatted),
		strings.Replace(nightly, "metric", "--- # More\nmetric", 1) + "---\n"} {
		if diff := cmp.Diff(want, read(t, text)); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	for text, says := range map[string]string{
		"":                              "no keys",
		"metric: a\n---\nmetric: b\n":   "before and after",
		"metric: a\n---\n- b\n":         "no keys after",
		"- a\n- b\n":                    "no keys",
		"metric: a\nmetric: b\n":        "line 2",
		"# A\nmetric: a\nslots: many\n": "line 3: slots cannot be",
		"command:\n\t- a\n":             "line 2",
		"name: a b\nmetric: m\n":        "not a valid name",
		strings.Repeat("#", 2<<20):      "1 MiB",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.30q: got %v, want %q", text, err, says)
		}
	}
}

func TestCollectCarriesWhatTheJobNamesButNoBuildOutput(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Start", gittest.Files{".gitignore": "dist/\n"})
	repo.Write(gittest.Files{
		"sub/bench.sh": "echo", "sub/build.sh": "echo", "sub/app": "\x7fELF\x00", "sub/dist/app.js": "x",
		"sub/data/a.txt": "a", "sub/data/deep/b.txt": "b", "sub/fix.patch": "diff", "up.sh": "echo",
	})
	folder := filepath.Join(repo.Dir, "sub")
	if err := os.Symlink("a.txt", filepath.Join(folder, "data", "link")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("COLOUR", "teal")
	spec := job.Default()
	spec.Repo, spec.Build, spec.Command = repo.Dir, "sh build.sh", []string{"./bench.sh", "app", "dist/app.js", "../up.sh"}
	spec.Overlay, spec.Patch, spec.Env = []string{"data", "later/"}, []string{"fix.patch"}, []string{"COLOUR", "A=1"}

	got, err := Collect(t.Context(), spec, folder)
	if err != nil {
		t.Fatal(err)
	}
	var files []string
	for _, file := range got.Files {
		files = append(files, string(file.Role)+" "+file.Path+" "+string(bytes.TrimSpace(file.Content)))
	}
	want := [][]string{
		{"patch fix.patch diff", "overlay sub/data/a.txt a", "overlay sub/data/deep/b.txt b", "overlay sub/data/link a.txt", "script bench.sh echo", "script build.sh echo"},
		{"sub/data", "later"},
		{"COLOUR=teal", "A=1"},
		{filepath.Join(repo.Dir, "up.sh")},
	}
	if diff := cmp.Diff(want, [][]string{files, got.Overlay, got.Env, got.Command[3:]}); diff != "" {
		t.Error(diff)
	}
}

func TestANameThatYAMLTakesForANumberIsRefused(t *testing.T) {
	if file, err := Read(strings.NewReader("name: 1.10\ncommand: [./bench.sh]\n")); err == nil || !strings.Contains(err.Error(), "in quotes") {
		t.Errorf("got the name %q, %v", file.Name, err)
	}
}

func TestAValueThatYAMLWouldRefuseIsText(t *testing.T) {
	const build = "build: |\n  schedule: @kept\n"
	for line, want := range map[string]string{
		"@daily": "@daily", "@every 6h  # twice a shift": "@every 6h", "*/5 * * * * ": "*/5 * * * *", "* * * * *\r": "* * * * *", "*": "*",
	} {
		text := build + "schedule: " + line + "\n"
		spec := read(t, text)
		if spec.Schedule != want || spec.Build != "schedule: @kept\n" {
			t.Errorf("%q gives the schedule %q and the build %q", line, spec.Schedule, spec.Build)
		}
		if kept, err := Rewrite(text, "nightly", spec); err != nil || !strings.Contains(kept, "'"+want+"'") {
			t.Errorf("%q is kept as %q, %v", line, kept, err)
		}
	}
}

func TestAPoolReadsAsItWasWritten(t *testing.T) {
	want := job.Pool{CleanUp: "a <b\nc: d\n", Members: []job.Member{{Name: "no", Env: []string{"A=***"}}, {Name: "1.10", Kubeconfig: "/k 😀"}}}.WithDefaults()
	text, err := FormatPool(want)
	if err != nil || !strings.HasPrefix(text, "members:\n- name: ") {
		t.Fatalf("got %q, %v", text, err)
	}
	if _, got, err := ReadPool(strings.NewReader(text)); err != nil || !cmp.Equal(want, got) {
		t.Errorf("%s reads as %+v, %v", text, got, err)
	}
}
