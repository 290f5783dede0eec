package jobfile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRewriteKeepsCommentsAndNoSecret(t *testing.T) {
	const plain = "# Nightly\n\nrepo:   /repo\n\ncommand: [./bench.sh]  # slow\n---\nenv: ['API_TOKEN=***']\n"
	if got, err := Rewrite(plain, "a", read(t, strings.Replace(plain, "***", "hunter2", 1))); got != plain || err != nil {
		t.Errorf("a text without secrets became %q, %v", got, err)
	}
	for _, text := range []string{
		"# first\nrepo: https://ci:hunter2@example.com/r # second\nenv:\n  # third\n  - API_TOKEN=hunter2\n",
		"# first: hunter2\nrepo: /r\n---\n# second\nenv: [\"API_TOKEN=hunter\\x32\"] # third\n",
		"# first\nnotify:\n  - https://example.com/hunter2 # second\n  - url: https://example.com/hunter2/b # third\n    events: [ended]\n",
		"# first\npod_template:\n  spec:\n    containers:\n      # second\n      - env:\n          - {name: API_TOKEN, value: hunter2} # third\n",
		"# first\nenv: [&a A_TOKEN=hunter2] # second\n# third\nlabel: [x=y]\n",
		"# first\ndeploy_key: | # second\n  PRIVATE KEY\n  hunter2\n# third\nrepo: /r\n",
		"# first\n<<: {env: [A_TOKEN=hunter2]} # second\n# third\nrepo: /r\n",
	} {
		spec := read(t, text)
		got, err := Rewrite(text, "a", spec)
		if err != nil || strings.Contains(got, "hunter") || !strings.Contains(got, "# first") || !strings.Contains(got, "# second") || !strings.Contains(got, "# third") {
			t.Errorf("%s\nbecame\n%s%v", text, got, err)
		}
		if diff := cmp.Diff(spec.Redacted(), read(t, got)); diff != "" {
			t.Errorf("%s\nsays another job:\n%s", got, diff)
		}
	}
}

func TestRewriteFollowsKeysThatChangedElsewhere(t *testing.T) {
	got, err := Rewrite("name: a\n# Why\nslots: 2 # two\nbuild: make\n", "b", read(t, "slots: 3\nmetric: latency\n"))
	if want := "name: b\n# Why\nslots: 3 # two\nmetric: latency\n"; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestNamedGivesOneDocumentWithTheComments(t *testing.T) {
	for _, text := range []string{"# first\n---\nslots: 2 # second\n---\nbuild: make\n---\n", "# first\n\n{\"slots\": 2, \"build\": \"make\"} # second\n", "# first\nname: a\nslots: 2 # second\nbuild: make"} {
		got, err := Named(text, "a")
		file, _ := Read(strings.NewReader(got))
		if err != nil || file.Name != "a" || len(file.Keys) != 2 || strings.Contains(got, "---") || !strings.Contains(got, "# first") || !strings.Contains(got, "# second") {
			t.Errorf("%q became %q, %v", text, got, err)
		}
	}
}
