package script

import (
	"strings"
	"testing"
)

func TestWords(t *testing.T) {
	for text, want := range map[string]string{
		`cp a "$OUT"/app >>"${OUT}/log"`:  `cp a $OUT/app >>${OUT}/log`,
		`cc -o $(PREFIX)/app 2> '/tmp/e'`: `cc -o ${PREFIX}/app 2 >/tmp/e`,
		`open(f"/srv/a", "w")`:            `open f /srv/a w`,
		`cd ${SRC:-/srv/src}/lib`:         `cd /srv/src ${SRC}/lib`,
	} {
		var got []string
		for _, w := range Words(text) {
			got = append(got, w.Redirection+w.Text)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gave %q", text, got)
		}
	}
}
