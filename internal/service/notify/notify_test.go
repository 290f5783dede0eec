package notify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type keys = servertest.Keys

type delivery struct {
	header http.Header
	body   string
}

// receiver answers with its statuses in turn, and then with 200.
type receiver struct {
	url string
	sync.Mutex
	statuses []int
	got      []delivery
}

func newReceiver(t *testing.T, statuses ...int) *receiver {
	r := &receiver{statuses: statuses}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.Lock()
		defer r.Unlock()
		if r.got = append(r.got, delivery{request.Header, string(body)}); len(r.got) <= len(r.statuses) {
			if r.statuses[len(r.got)-1] == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "7200")
			}
			w.WriteHeader(r.statuses[len(r.got)-1])
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL + "/secret-path"
	return r
}

func (r *receiver) deliveries() []delivery {
	r.Lock()
	defer r.Unlock()
	return slices.Clone(r.got)
}

// settled waits until so many notifications exist, and none is pending.
func settled(t *testing.T, s *servertest.Server, count int) (list []api.Notification) {
	servertest.Eventually(t, "the notifications", func() bool {
		list = servertest.Call[api.Page[api.Notification]](s, "GET", "/notifications", nil).Items
		return len(list) >= count && !slices.ContainsFunc(list, func(n api.Notification) bool { return n.State == "pending" })
	})
	if len(list) != count {
		t.Fatalf("got %+v, want %d notifications", list, count)
	}
	return list
}

func TestEndIsSignedRetriedAndSentOnceByTwoServers(t *testing.T) {
	key := []byte("the signing key of this test")
	flaky, chat, gone, uninterested := newReceiver(t, 500), newReceiver(t), newReceiver(t, 410), newReceiver(t)
	t.Setenv("HOOK_KEY", "whsec_"+base64.StdEncoding.EncodeToString(key))
	t.Setenv("CHAT_HOOK", chat.url)
	s := servertest.Start(t, servertest.Options{PublicURL: "https://bisectd.example.com"})
	servertest.Start(t, servertest.Options{PublicURL: "https://bisectd.example.com", DatabaseURL: s.DatabaseURL})
	repo, commits := s.Plant("unit", keys{"command": []string{"test", "!", "-e", "worse"}, "notify": []any{
		keys{"url": flaky.url, "secret": "HOOK_KEY"}, keys{"url": "$CHAT_HOOK", "format": "slack"}, gone.url, keys{"url": uninterested.url, "events": []string{"stuck"}},
	}})
	culprit := repo.Commit("Tell <!channel> & @here", gittest.Files{"worse": "x"})
	servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "unit", "good": commits[8]})
	list := settled(t, s, 3)
	if shown, _ := json.Marshal(list); strings.Contains(string(shown), "secret-path") || list[0].State != "abandoned" || list[2].Tries != 2 || list[2].State != "delivered" {
		t.Errorf("the list is %s", shown)
	}

	tries := flaky.deliveries()
	if len(tries) != 2 || tries[0].body != tries[1].body || len(chat.deliveries()) != 1 || len(gone.deliveries()) != 1 || len(uninterested.deliveries()) != 0 {
		t.Fatalf("got %v, %v, %v and %v", tries, chat.deliveries(), gone.deliveries(), uninterested.deliveries())
	}
	var message api.Message
	last := tries[1]
	if err := json.Unmarshal([]byte(last.body), &message); err != nil || message.Event != "ended" || *message.Bisection.Culprits[0].Commit != culprit ||
		message.URL != "https://bisectd.example.com/bisections/1" || message.ID != last.header.Get("Webhook-Id") || strings.Contains(last.body, "secret-path") {
		t.Errorf("the message is %s, %v", last.body, err)
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(message.ID + "." + last.header.Get("Webhook-Timestamp") + "." + last.body))
	if want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil)); last.header.Get("Webhook-Signature") != want {
		t.Errorf("signed as %q, want %q", last.header.Get("Webhook-Signature"), want)
	}
	var slack struct{ Text string }
	if err := json.Unmarshal([]byte(chat.deliveries()[0].body), &slack); err != nil || !strings.Contains(slack.Text, "Tell &lt;!channel&gt; &amp; @\u200bhere") || !strings.HasSuffix(slack.Text, message.URL) {
		t.Errorf("the chat got %q, %v", slack.Text, err)
	}
}

func TestStuckIsToldOnce(t *testing.T) {
	hook := newReceiver(t)
	s := servertest.Start(t, servertest.Options{})
	_, commits := s.Plant("unit", keys{"setup": "echo no cluster; false", "retries": 0, "notify": []string{hook.url}})
	servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "unit", "good": commits[0]})
	settled(t, s, 1)
	if body := hook.deliveries()[0].body; !strings.Contains(body, `"event":"stuck"`) || !strings.Contains(body, "no cluster") {
		t.Errorf("the message is %s", body)
	}
	servertest.Call[api.Bisection](s, "POST", "/bisections/1/resume", nil)
	servertest.Eventually(t, "it to be stuck again", func() bool { return servertest.Call[api.Bisection](s, "GET", "/bisections/1", nil).Waiting != "" })
	servertest.Call[api.Bisection](s, "POST", "/bisections/1/cancel", nil)
	if list := settled(t, s, 2); list[0].Event != "ended" {
		t.Errorf("got %+v", list)
	}
}

func TestNewsOutlivesTheServerThatWroteIt(t *testing.T) {
	hook := newReceiver(t)
	s := servertest.Start(t, servertest.Options{Idle: true})
	_, commits := s.Plant("unit", keys{"notify": []string{hook.url}})
	servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "unit", "good": commits[0]})
	servertest.Call[api.Bisection](s, "POST", "/bisections/1/cancel", nil)
	s.Stop()
	settled(t, servertest.Start(t, servertest.Options{DatabaseURL: s.DatabaseURL}), 1)
	if got := hook.deliveries(); len(got) != 1 || !strings.Contains(got[0].body, "Bisection 1 of unit has ended. Canceled.") {
		t.Errorf("got %v", got)
	}
}

func TestAReceiverIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	hook := newReceiver(t, http.StatusTooManyRequests)
	s := servertest.Start(t, servertest.Options{})
	_, commits := s.Plant("unit", keys{"notify": []string{hook.url}})
	servertest.Call[api.Bisection](s, "POST", "/bisections", keys{"job": "unit", "good": commits[0], "max_runs": 1})
	servertest.Eventually(t, "the next try to be two hours off", func() bool {
		list := servertest.Call[api.Page[api.Notification]](s, "GET", "/notifications", nil).Items
		return len(list) == 1 && list[0].NextTryAt != nil && time.Until(*list[0].NextTryAt) > 110*time.Minute
	})
	if got := hook.deliveries(); len(got) != 1 {
		t.Errorf("got %d tries", len(got))
	}
}
