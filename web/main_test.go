package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) {
	pgtest.Main(m)
	if browser.stop != nil {
		browser.stop()
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start starts a server with its pages.
func start(t testing.TB, options servertest.Options) *servertest.Server {
	t.Helper()
	options.Prepare = func(s *server.Server) { s.Mount(New(s.Closing(), s.Instance)) }
	return servertest.Start(t, options)
}

// planted is a job whose latency rises from 100 ms to 150 ms at one commit.
type planted struct {
	*servertest.Server
	commits []string
	culprit string
	// gate is a folder. Runs wait until it holds "open", or take a "ticket" from it.
	gate string
}

const gatedBenchmark = `echo "waiting at the gate"
until [ -e "$GATE/open" ] || rm "$GATE/ticket" 2>/dev/null; do sleep 0.05; done
echo "latency: $(cat level).$((BISECTD_SEED % 10)) ms"`

func plant(t testing.TB, s *servertest.Server, job string, commits, culpritAt int) planted {
	t.Helper()
	repo := gittest.New(t)
	p := planted{Server: s, gate: t.TempDir()}
	p.commits = append([]string{repo.Commit("Start", gittest.Files{"level": "100"})}, repo.Line(commits, func(i int) gittest.Files {
		if i+1 == culpritAt {
			return gittest.Files{"level": "150"}
		}
		return nil
	})...)
	p.culprit = p.commits[culpritAt]
	servertest.Call[api.Job](s, http.MethodPut, "/jobs/"+job, servertest.Keys{
		"repo": repo.Dir, "command": []string{"sh", "-c", gatedBenchmark}, "metric": "latency", "min_effect": "15%",
		"env": []string{"GATE=" + p.gate},
	})
	return p
}

// let lets one run through the gate with "ticket", or all with "open".
func (p planted) let(t testing.TB, what string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(p.gate, what), nil, 0o600))
}

// submitted starts a bisection of a job between two revisions, and returns its number and its page.
func submitted(s *servertest.Server, job, good, bad string) (int64, string) {
	id := servertest.Call[api.Bisection](s, http.MethodPost, "/bisections", servertest.Keys{"job": job, "good": good, "bad": bad}).ID
	return id, fmt.Sprint("/bisections/", id)
}

func (p planted) bisect(job string) (int64, string) {
	return submitted(p.Server, job, p.commits[0], p.commits[len(p.commits)-1])
}

// visitor is a browser without scripts, which follows no redirect.
type visitor struct {
	t      testing.TB
	base   string
	client *http.Client
}

func newVisitor(t testing.TB, base string) visitor {
	jar, err := cookiejar.New(nil)
	check(t, err)
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return visitor{t, base, &http.Client{Jar: jar, Transport: transport, CheckRedirect: stay}}
}

func signedIn(t testing.TB, s *servertest.Server, token string) visitor {
	t.Helper()
	v := newVisitor(t, s.URL)
	v.expect(v.post("/sign-in", url.Values{"token": {token}}), http.StatusSeeOther)
	return v
}

// get and post take headers as name, value.
func (v visitor) get(path string, headers ...string) servertest.Reply {
	v.t.Helper()
	return v.send(http.MethodGet, path, nil, headers)
}

func (v visitor) post(path string, form url.Values, headers ...string) servertest.Reply {
	v.t.Helper()
	return v.send(http.MethodPost, path, form, append(headers, "Content-Type", "application/x-www-form-urlencoded"))
}

func (v visitor) send(method, path string, form url.Values, headers []string) servertest.Reply {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, v.base+path, strings.NewReader(form.Encode()))
	check(v.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := v.client.Do(request)
	check(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(v.t, err)
	return servertest.Reply{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// expect checks a reply's status, and that its body holds each of some texts.
func (v visitor) expect(reply servertest.Reply, status int, texts ...string) servertest.Reply {
	v.t.Helper()
	if reply.Status != status {
		v.t.Fatalf("got status %d, want %d:\n%s", reply.Status, status, reply.Body)
	}
	for _, text := range texts {
		if !strings.Contains(reply.Body, text) {
			v.t.Fatalf("the answer lacks %q:\n%s", text, reply.Body)
		}
	}
	return reply
}

// byScript holds the header with which a page's script asks.
var byScript = []string{"X-Requested-With", "fetch"}
