package main

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/store/postgres/pgtest"
)

func TestUIOutlastsTheBisectionAndRunsWhatItsPagesStart(t *testing.T) {
	repo := gittest.New(t)
	commits := repo.Line(6, func(i int) gittest.Files {
		if i == 3 {
			return gittest.Files{"bug": "yes"}
		}
		return nil
	})
	cmd := exec.CommandContext(t.Context(), "bisectd", "run", "--ui", "--repo", repo.Dir, "--good", commits[0], "--deterministic",
		"--data-dir", t.TempDir(), "--database-url", pgtest.Database(t), "--", "true")
	said, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var link *url.URL
	for lines := bufio.NewScanner(said); link == nil && lines.Scan(); {
		t.Log(lines.Text())
		if text, ended := strings.CutPrefix(lines.Text(), "The dashboard stays up until Ctrl-C: "); ended {
			link, _ = url.Parse(text)
		}
	}
	if link == nil {
		t.Fatalf("no link was printed: %v", cmd.Wait())
	}

	jar, _ := cookiejar.New(nil) // Without options it cannot fail.
	browser, base := &http.Client{Jar: jar}, "http://"+link.Host
	// visit gets a page, or sends a form if there is one.
	visit := func(path string, form url.Values) string {
		t.Helper()
		method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil]
		request, _ := http.NewRequestWithContext(t.Context(), method, base+path, strings.NewReader(form.Encode())) // The address was parsed.
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := browser.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		page, _ := io.ReadAll(response.Body)
		return string(page)
	}
	signIn := url.Values{"token": {strings.TrimPrefix(link.Fragment, "token=")}, "next": {link.Query().Get("next")}}
	if page := visit(link.Path, signIn); !strings.Contains(page, "Could not reproduce") {
		t.Fatalf("the link leads to:\n%s", page)
	}
	visit("/new", url.Values{"repo": {repo.Dir}, "command": {"test ! -e bug"}, "good": {commits[0]}, "deterministic": {"true"}})
	servertest.Eventually(t, "the culprit of the form's bisection", func() bool {
		return strings.Contains(visit("/bisections/2", nil), `data-copy="`+commits[3])
	})

	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != int(stateStatus["no_regression"]) {
		t.Errorf("it ended with %v, and not with its own bisection's status", err)
	}
}
