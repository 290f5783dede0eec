package main

import (
	"bufio"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/store/postgres/pgtest"
)

func TestCancelUnderUITearsDownWhatAKilledCommandLeft(t *testing.T) {
	repo, marks := gittest.New(t), t.TempDir()
	commits := repo.Line(3, func(int) gittest.Files { return nil })
	common := []string{"run", "--repo", repo.Dir, "--good", commits[0], "--deterministic", "--data-dir", t.TempDir(), "--database-url", pgtest.Database(t), "--env", "MARKS=" + marks}
	marked := func(name string) bool { _, err := os.Stat(filepath.Join(marks, name)); return err == nil }

	killed := exec.CommandContext(t.Context(), "bisectd", slices.Concat(common, []string{"--teardown", "touch $MARKS/down", "--", "sh", "-c", "touch $MARKS/up; sleep 60"})...)
	if err := killed.Start(); err != nil {
		t.Fatal(err)
	}
	servertest.Eventually(t, "the first run", func() bool { return marked("up") })

	pages := exec.CommandContext(t.Context(), "bisectd", slices.Concat(common, []string{"--ui", "--", "true"})...)
	said, err := pages.StderrPipe()
	if err == nil {
		err = pages.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = pages.Process.Signal(os.Interrupt), pages.Wait() }()
	var link *url.URL
	for lines := bufio.NewScanner(said); link == nil && lines.Scan(); {
		if text, ended := strings.CutPrefix(lines.Text(), "The dashboard stays up until Ctrl-C: "); ended {
			link, _ = url.Parse(text)
		}
	}
	if _, _ = killed.Process.Kill(), killed.Wait(); link == nil {
		t.Fatal("no link was printed")
	}

	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+link.Host+"/api/v1/bisections/1/cancel", nil) // The address was parsed.
	request.Header.Set("Authorization", "Bearer "+strings.TrimPrefix(link.Fragment, "token="))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !marked("down") {
		t.Errorf("the cancel gave %s, and the teardown ran: %t", response.Status, marked("down"))
	}
}
