package main

import (
	"bufio"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"bisectd/internal/api/client"
	"bisectd/internal/store/postgres/pgtest"
)

func TestTheDemoWaitsForItsReader(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "bisectd", "demo", "--ui", "--data-dir", t.TempDir(), "--database-url", pgtest.Database(t))
	said, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait() // It was interrupted.
	}()
	lines := bufio.NewScanner(said)
	after := func(start string) string {
		t.Helper()
		for lines.Scan() {
			if rest, found := strings.CutPrefix(lines.Text(), start); found {
				return rest
			}
		}
		t.Fatalf("no line starts with %q", start)
		return ""
	}
	link, _ := url.Parse(after("Dashboard: "))
	after("It starts when you open that link")
	base := "http://" + link.Host
	api, err := client.New(base, strings.TrimPrefix(link.Fragment, "token="))
	if err != nil {
		t.Fatal(err)
	}
	if result, err := api.Result(t.Context(), 1); err != nil || result.Bisection.State != "queued" {
		t.Fatalf("before anybody looked, it was %+v, %v", result.Bisection, err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, base+link.Query().Get("next"), nil)
	page, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer page.Body.Close()
	after("run 1 ")
	if runs, err := api.Run(t.Context(), 1); err != nil || runs.Seconds < paceOfPages.Seconds() {
		t.Errorf("the first run is %+v, %v", runs.Run, err)
	}
}
