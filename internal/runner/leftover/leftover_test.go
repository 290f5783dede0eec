package leftover

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/runner/attempt"
)

func checkout(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestWhatCommandsMakeOnce(t *testing.T) {
	dir := checkout(t, map[string]string{
		"code": "", "input": "", "main.c": "", "tools/gen": "", "test/a": "",
		"build.sh": "# run the test\ncat code >/o/app\n",
		"run.sh":   "app=${OUT:-/tmp}/app\nbuild() { tr a b <code >\"$app\"; }\nif [[ ! -x $app ]]; then build; fi\n$app input\n",
		"run.py":   "APP = '/o/app'\nif not os.path.exists(APP):\n    print('no test yet')\n    shutil.copy('code', APP)\nrun([APP, 'input'])\n",
		"run.js":   "if (!fs.existsSync('/o/app')) execSync('go build -o /o/app')\nexecSync('/o/app input')\n",
		"fresh.py": "if not os.path.exists('/o/app') or stale():\n    shutil.copy('code', '/o/app')\n",
		"Makefile": "APP = /o/app\ncheck: $(APP)\n\t$(APP) input\n$(APP):\n\t$(CC) -o $@ code\nlint:\n\tgo install example.com/lint@v1\nother:\n\t[ -e /o/other ] || cp code /o/other\n",
	})
	for command, want := range map[string]string{
		`[ -x /o/app ] || cc -o /o/app main.c && /o/app input`:                  "/o/app **/*.h main.c",
		`test ! -e $OUT/app && cp code $OUT/app; cat input`:                     "/o/app code",
		`if [ -f ~/built ]; then :; else cp code /o/app; touch ~/built; fi`:     "/h/built code",
		`[ -x /o/app ] && exec /o/app input; cp code /o/app`:                    "/o/app code",
		`[ -d /o/env ] || { python -m venv /o/env; /o/env/bin/pip install .; }`: "/o/env .",
		`[ -x /o/app ] || go build -o /o/app ./tools`:                           "/o/app . tools",
		`[ -x /o/app ] || make -C tools`:                                        "/o/app tools",
		`cd tools; ls /o/app || cp gen /o/app`:                                  "/o/app tools/gen",
		`[ -x /o/app ] || ./build.sh`:                                           "/o/app build.sh code",
		`a=$BISECTD_CACHE/$(cat input); [ -e $a ] || cp code $a`:                "$BISECTD_CACHE code",
		`sh run.sh`:         "/o/app code",
		`python3 -B run.py`: "/o/app code",
		`node run.js`:       "/o/app .",
		`make check`:        "/o/app code",

		`/o/tool --data /o/data input`:                                      "",
		`[ -x /o/tool ] || { echo run the test; exit 125; }; /o/tool input`: "",
		`[ -f /o/data ] || curl -o /o/data $URL; cat input`:                 "",
		`[ -x /o/tool ] || (cd /o/src && make); cat input`:                  "",
		`[ -x /o/tool ] || go install example.com/tool@v1`:                  "",
		`[ -x /o/tool ] || make lint`:                                       "",
		`[ -x /o/tool ] && /o/tool input`:                                   "",
		`[ -e /o/stop ] && exit 1; cat input`:                               "",
		`[ -e /o/app ] && [ ! code -nt /o/app ] || cp code /o/app`:          "",
		`[ -x /o/tool ] || (cd $(mktemp -d) && make)`:                       "",
		`[ -e app ] || cp code app`:                                         "",
		`python3 fresh.py`:                                                  "",
		`f() { f; }; f; diff <(cat code) input; [ ] || cat code`:            "",
	} {
		var got []string
		for _, made := range madeOnce(attempt.Order{Command: []string{"sh", "-c", command}}, dir, []string{"OUT=/o", "HOME=/h", "BISECTD_CACHE=/c"}) {
			got = append(append(got, made.Path), made.Sources...)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gave %q, want %q", command, got, want)
		}
	}
}

func attend(t *testing.T, dir, command string, watch *attempt.Watch) (result attempt.Result) {
	order := attempt.Order{Command: []string{"sh", "-c", command}, Watch: watch}
	w := Begin(order, dir, nil, false)
	over, cmd := w.During(), exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir = dir
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	over()
	w.End(&result)
	return result
}

func TestOnlyWhatWasThereAndStaysIsReported(t *testing.T) {
	dir, app := checkout(t, map[string]string{"code": "x"}), filepath.Join(t.TempDir(), "app")
	once := "[ -e " + app + " ] || cp code " + app
	for i, c := range []struct {
		command string
		kept    int
	}{{once, 0}, {once, 1}, {"sleep 0.02; rm " + app + "; " + once, 0}} {
		if got := attend(t, dir, c.command, nil).MadeOnce; len(got) != c.kept {
			t.Errorf("run %d reported %v", i, got)
		}
	}
}

func TestAWatchTellsWhatARunOpened(t *testing.T) {
	dir := checkout(t, map[string]string{"a": "x", "b": "x", "c": "x", ".git/index": ""})
	watch := &attempt.Watch{Paths: []string{"a", "b", "c", "absent"}}
	first := attend(t, dir, "cat a; test -s b", watch).Watched
	if first == nil {
		t.Skip("this file system notes no reads")
	}
	if !slices.Equal(first.Opened, []string{"a"}) || !slices.Equal(first.Unopened, []string{"b", "c"}) || !first.Complete {
		t.Errorf("the first run gave %+v", first)
	}
	// An earlier run's reads do not count, and what git may have read is not known.
	second := attend(t, dir, "cat b; sleep 0.02; touch .git/index", watch).Watched
	if second == nil || len(second.Opened) > 0 || !slices.Equal(second.Unopened, []string{"a", "c"}) || second.Complete {
		t.Errorf("the second run gave %+v", second)
	}
}
