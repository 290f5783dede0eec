package jobfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/job"
)

func TestValuesAsPeopleSaveThem(t *testing.T) {
	collect := func(text string) (job.Spec, error) {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, "list"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Collect(t.Context(), job.Spec{Causes: job.Causes{Over: "V=list"}}, folder)
	}
	for _, text := range []string{"#1\n$b c\n", "\ufeff#1\r\n$b c", "# the first was fine\n\n #1 \r$b c\t\n\n", "\xff\xfe#\x001\x00\n\x00$\x00b\x00 \x00c\x00"} {
		if spec, err := collect(text); err != nil || spec.Over != "V" || !slices.Equal(spec.OverValues, []string{"#1", "$b c"}) {
			t.Errorf("%q gives %s over %q: %v", text, spec.Over, spec.OverValues, err)
		}
	}
	if _, err := collect(" \n"); err == nil || !strings.Contains(err.Error(), "list is empty") {
		t.Errorf("an empty list gives %v", err)
	}
}
