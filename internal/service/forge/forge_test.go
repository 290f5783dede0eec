package forge

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/service/forge/forgetest"
)

func TestTheAPIIsThatOfTheRepositorysOwnForge(t *testing.T) {
	for _, c := range []struct {
		page string
		job.Posting
		want string
	}{
		{"https://github.com/team/app", job.Posting{}, "https://api.github.com"},
		{"https://octo.ghe.com/team/app", job.Posting{}, "https://api.octo.ghe.com"},
		{"https://github.example.com/team/app", job.Posting{}, "https://github.example.com/api/v3"},
		{"https://github.com.example.com/team/app", job.Posting{}, "https://github.com.example.com/api/v3"},
		{"https://gitlab.com/team/sub/app", job.Posting{}, "https://gitlab.com/api/v4"},
		{"", job.Posting{Forge: job.GitLab, ForgeURL: "https://example.com:8443/lab/team/app.git", ForgeRoot: "lab/"}, "https://example.com:8443/lab/api/v4"},
		{"https://git.example.com/team/app", job.Posting{}, ""},
		{"https://github.com/team/app/pull/7", job.Posting{}, ""},
		{"", job.Posting{}, ""},
	} {
		to, err := c.Destination(c.page)
		if (err != nil) != (c.want == "") || err == nil && Open(to, "token").client.api != c.want {
			t.Errorf("%+v leads to %+v, %v", c, to, err)
		}
	}
}

func open(t *testing.T, kind job.ForgeKind) (*forgetest.Forge, Project) {
	f := forgetest.Start(t, kind)
	f.Change(func(state *forgetest.State) { state.Authors["abc"] = "dependabot[bot]" })
	to, err := job.Posting{Forge: kind}.Destination(f.Page)
	if err != nil {
		t.Fatal(err)
	}
	return f, Open(to, forgetest.Token)
}

func TestWhatIsWrittenFitsEachForge(t *testing.T) {
	for _, kind := range []job.ForgeKind{job.GitHub, job.GitLab} {
		f, project := open(t, kind)
		long := strings.Repeat("🐛 slow ", 100)
		if err := project.SetStatus(t.Context(), "abc", Status{Name: "n", Description: long, URL: "https://example.com/" + long, State: Unknown}); err != nil {
			t.Error(err)
		}
		if author, err := project.Author(t.Context(), "abc"); author != "" || err != nil {
			t.Errorf("%s would mention %q, %v", kind, author, err)
		}
		// Of its own doubles, the oldest stays; a stranger's copy is left alone.
		f.Change(func(state *forgetest.State) {
			for id, author := range []int64{7, forgetest.Self, forgetest.Self} {
				state.Comments = append(state.Comments, forgetest.Comment{ID: int64(id), Thread: "abc", Author: author, Body: "mark old"})
			}
		})
		own, err := project.OwnComments(t.Context(), Thread{Commit: "abc"}, "mark")
		if err == nil {
			_, err = project.Write(t.Context(), Thread{Commit: "abc"}, own, "mark "+forgetest.Token)
		}
		if left := f.Now().Comments; err != nil || len(left) != 2 || left[0].Body != "mark old" || left[1].ID != 1 || left[1].Body != "mark ***" {
			t.Errorf("%s has %+v, %v", kind, left, err)
		}
	}
}

func TestARefusalSaysWhetherToWait(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for _, c := range []struct {
		kind                job.ForgeKind
		status              int
		header, value, body string
		wait                time.Duration
		lasting             bool
	}{
		{job.GitHub, 403, "Retry-After", "30", "", 30 * time.Second, false},
		{job.GitHub, 403, "X-RateLimit-Remaining", "4000", `{"message": "You have exceeded a secondary rate limit."}`, time.Minute, false},
		{job.GitHub, 403, "X-RateLimit-Remaining", "4000", `{"message": "Resource not accessible by integration"}`, 0, true},
		{job.GitHub, 301, "Location", elsewhere.URL, "", 0, true},
		{job.GitLab, 429, "RateLimit-Remaining", "0", "Retry later", time.Minute, false},
		{job.GitLab, 409, "Content-Type", "application/json", `{"message": "Another update is in progress"}`, 0, false},
		{job.GitLab, 503, "Content-Type", "text/html", "<html>", 0, false},
	} {
		f, project := open(t, c.kind)
		f.Change(func(state *forgetest.State) {
			state.Intercept = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				w.Header().Set(c.header, c.value)
				w.WriteHeader(c.status)
				_, _ = w.Write([]byte(c.body))
			}
		})
		_, err := project.PullRequestsWith(t.Context(), "abc")
		if refused, ok := errors.AsType[*Refusal](err); !ok || refused.Wait != c.wait || refused.Lasting() != c.lasting {
			t.Errorf("%+v gave %#v", c, err)
		}
	}
}
