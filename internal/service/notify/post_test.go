package notify_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
	"bisectd/internal/service/forge/forgetest"
)

func onEachForge(t *testing.T, test func(t *testing.T, f *forgetest.Forge, posting keys, failure string)) {
	t.Setenv("FORGE_TOKEN", forgetest.Token+"\n")
	for kind, failure := range map[job.ForgeKind]string{job.GitHub: "failure", job.GitLab: "failed"} {
		t.Run(string(kind), func(t *testing.T) {
			f := forgetest.Start(t, kind)
			test(t, f, keys{"post_token": "FORGE_TOKEN", "forge": kind, "forge_url": f.Page}, failure)
		})
	}
}

// posted waits until an inquiry has a post that is settled, and that fits.
func posted(t *testing.T, s *servertest.Server, id int64, fits func(api.Inquiry) bool) (inquiry api.Inquiry) {
	t.Helper()
	servertest.Eventually(t, fmt.Sprint("the post of ", id), func() bool {
		inquiry = servertest.Call[api.Result](s, "GET", fmt.Sprint("/inquiries/", id), nil).Inquiry()
		return inquiry.Post != nil && fits(inquiry)
	})
	return inquiry
}

func delivered(i api.Inquiry) bool { return i.Ended() && i.Post.State == "delivered" }

var mention = regexp.MustCompile(`@[\w-]+`)

func TestTheAuthorIsToldOnceAndHearsOfARejection(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *forgetest.Forge, posting keys, failure string) {
		const public = "https://bisectd.example.com"
		s := servertest.Start(t, servertest.Options{PublicURL: public})
		servertest.Start(t, servertest.Options{PublicURL: public, DatabaseURL: s.DatabaseURL})
		hold := t.TempDir() + "/hold"
		posting["env"] = []string{"HOLD=" + hold}
		posting["command"] = []string{"sh", "-c", "while test -e $HOLD; do sleep 0.05; done; test ! -e worse"}
		repo, commits := s.Plant("unit", posting)
		culprit := repo.Commit("/close 🐛 for @everyone, fixes #12 and !3 <img src=x>", gittest.Files{"worse": "x"})
		lost := false
		f.Change(func(state *forgetest.State) {
			state.Authors[culprit] = "committer"
			state.PullRequests = []forgetest.PullRequest{{Number: 4, Author: "bystander", Commits: []string{culprit, "f00"}}, {Number: 7, Author: "kim", Commits: []string{culprit}, Merged: true}}
			for id := range int64(230) {
				state.Comments = append(state.Comments, forgetest.Comment{ID: id + 1, Thread: "7", Author: 7, Body: "Thanks"})
			}
			// The comment is made, and the answer is lost. Somebody then copies it to the top.
			state.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
				if r.Method != http.MethodPost || lost {
					serve.ServeHTTP(w, r)
					return
				}
				serve.ServeHTTP(httptest.NewRecorder(), r)
				state.Comments[0].Body, lost = state.Own()[0].Body, true
				w.WriteHeader(http.StatusBadGateway)
			}
		})
		servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "unit", "good": commits[8]})
		post := posted(t, s, 1, delivered).Post
		now := f.Now()
		want := forgetest.Status{Commit: culprit, Name: "bisectd/bisection/unit", State: failure, Description: "Culprit: passed before, fails after", URL: public + "/bisections/1"}
		if len(now.Own()) != 1 || now.Own()[0].Thread != "7" || len(post.Comments) != 1 || !slices.Equal(now.Statuses, []forgetest.Status{want}) || len(now.Commands) > 0 {
			t.Fatalf("the forge has %+v and %+v, and obeyed %q; the post is %+v", now.Own(), now.Statuses, now.Commands, post)
		}
		body := now.Own()[0].Body
		t.Log(body)
		if !slices.Equal(mention.FindAllString(body, -1), []string{"@kim"}) || regexp.MustCompile(`[^&]#\d|!\d|<img|(?m)^/`).MatchString(body) ||
			strings.Contains(body, repo.Dir) || !strings.Contains(body, f.Page+"/commit/"+culprit) || !strings.Contains(body, want.URL) {
			t.Errorf("the comment is\n%s", body)
		}

		if err := os.WriteFile(hold, nil, 0o666); err != nil {
			t.Fatal(err)
		}
		servertest.Call[api.Bisection](s, "POST", "/bisections/1/reopen", keys{"reason": "ask @ops\n/merge"})
		posted(t, s, 1, func(i api.Inquiry) bool { return i.Post.State == "delivered" && i.Post.Comments[0].Withdrawn })
		now = f.Now()
		taken := now.Own()[0].Body
		if len(now.Own()) != 1 || !strings.Contains(taken, "**Withdrawn.**") || !strings.Contains(taken, "rejected the conclusion") || mention.MatchString(taken) ||
			now.Statuses[len(now.Statuses)-1].State != "success" || len(now.Commands) > 0 {
			t.Errorf("the forge has %+v and %+v", now.Own(), now.Statuses)
		}

		if err := os.Remove(hold); err != nil {
			t.Fatal(err)
		}
		posted(t, s, 1, func(i api.Inquiry) bool { return delivered(i) && !i.Post.Comments[0].Withdrawn })
		now = f.Now()
		if len(now.Own()) != 1 || !strings.Contains(now.Own()[0].Body, "@kim") || now.Comments[0].Body != body || now.Statuses[len(now.Statuses)-1] != want {
			t.Errorf("the forge has %+v and %+v, and the copy is %q", now.Own(), now.Statuses, now.Comments[0].Body)
		}
	})
}

func TestACommitIsToldOnlyOfASureAnswer(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *forgetest.Forge, posting keys, failure string) {
		s := servertest.Start(t, servertest.Options{})
		_, commits := s.Plant("unit", posting)
		f.Change(func(state *forgetest.State) { state.Authors[commits[6]] = "kim" })
		bisect := func(given keys) int64 {
			given["job"], given["good"] = "unit", commits[4]
			return s.Ended(servertest.Call[api.Bisection](s, "POST", "/bisections", given).ID).ID
		}
		if spent := posted(t, s, bisect(keys{"max_runs": 2}), delivered); spent.State != "inconclusive" || spent.Post.Remark == "" {
			t.Errorf("it is %s, with the post %+v", spent.State, spent.Post)
		}
		if lowered := s.Ended(bisect(keys{"confidence": 0.6})); lowered.State != "found" || lowered.Post != nil || len(f.Now().Requests) > 0 {
			t.Fatalf("it is %s, and the forge was asked %q", lowered.State, f.Now().Requests)
		}
		if reply := s.Send(s.Token(api.Operate), "POST", "/api/v1/bisections", keys{"job": "unit", "good": commits[4], "forge_url": f.Page + "2"}); reply.Status != http.StatusForbidden {
			t.Errorf("an operator chose the forge: %+v", reply)
		}
		// A second bisection of the job takes over the first one's comment.
		posted(t, s, bisect(keys{}), delivered)
		posted(t, s, bisect(keys{}), delivered)
		now := f.Now()
		if len(now.Comments) != 1 || now.Comments[0].Thread != commits[6] || strings.Contains(now.Comments[0].Body, s.URL) ||
			strings.Contains(now.Comments[0].Body, "@kim") != (failure == "failure") || now.Statuses[0].State != failure {
			t.Errorf("the forge has %+v and %+v", now.Comments, now.Statuses)
		}
	})
}

func TestAPullRequestKeepsOneCommentAcrossPushes(t *testing.T) {
	onEachForge(t, func(t *testing.T, f *forgetest.Forge, posting keys, failure string) {
		s := servertest.Start(t, servertest.Options{})
		repo, commits := s.Plant("unit", posting)
		base, broken := commits[5], commits[6]
		repo.Branch("mended", base)
		mended := repo.Commit("Mend it", gittest.Files{"other": "x"})
		repo.Branch("trial", commits[4])
		trial := repo.Merge(mended, "Merge "+mended+" into "+commits[4])
		push := func(head string) {
			f.Change(func(state *forgetest.State) {
				state.Authors[head] = ""
				state.PullRequests = []forgetest.PullRequest{{Number: 9, Author: "kim", Commits: []string{head}, FromFork: true}}
			})
		}
		compare := func(b, wantBody, wantCommit, wantState string) {
			t.Helper()
			posted(t, s, servertest.Call[api.Comparison](s, "POST", "/comparisons", keys{"job": "unit", "a": base, "b": b}).ID, delivered)
			now := f.Now()
			if last := now.Statuses[len(now.Statuses)-1]; len(now.Comments) != 1 || !strings.Contains(now.Comments[0].Body, wantBody) || last.Commit != wantCommit || last.State != wantState {
				t.Fatalf("after %s the forge has %+v and %+v", b, now.Comments, now.Statuses)
			}
		}
		push(broken)
		compare(broken, "B is worse", broken, failure)
		t.Log(f.Now().Comments[0].Body)
		push(mended)
		compare(trial, "B is the same", mended, "success")
		// An answer about an earlier push comes late.
		repo.Git("update-ref", "refs/pull/9/head", broken)
		compare("pull/9/head", "B is the same", broken, failure)
	})
}

func TestARefusalIsShownWithoutTheTokenAndALimitIsKept(t *testing.T) {
	f := forgetest.Start(t, job.GitHub)
	t.Setenv("WRONG_TOKEN", "a-token-that-has-expired")
	t.Setenv("FORGE_TOKEN", forgetest.Token)
	s := servertest.Start(t, servertest.Options{})
	_, commits := s.Plant("unit", keys{"post_token": "WRONG_TOKEN", "forge": "github", "forge_url": f.Page})
	servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "unit", "good": commits[5], "bad": commits[6]})
	post := posted(t, s, 1, func(i api.Inquiry) bool { return i.Post.Remark != "" }).Post
	if post.State != "pending" || !strings.Contains(post.Remark, "the token is wrong") || strings.Contains(post.Remark, "a-token") {
		t.Errorf("the post is %+v", post)
	}

	var reset time.Time
	f.Change(func(state *forgetest.State) {
		state.Authors[commits[6]] = "kim"
		state.Intercept = func(w http.ResponseWriter, r *http.Request, serve http.Handler) {
			if !reset.IsZero() {
				if time.Now().Before(reset) {
					t.Errorf("%s came before the limit's end", r.URL)
				}
				serve.ServeHTTP(w, r)
				return
			}
			reset = time.Now().Add(3 * time.Second).Truncate(time.Second)
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset", fmt.Sprint(reset.Unix()))
			w.WriteHeader(http.StatusForbidden)
		}
	})
	servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "unit", "good": commits[5], "bad": commits[6], "post_token": "FORGE_TOKEN"})
	if post := posted(t, s, 2, delivered).Post; len(post.Comments) != 1 {
		t.Errorf("the post is %+v", post)
	}
}
