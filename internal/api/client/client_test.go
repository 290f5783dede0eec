package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/client"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

func against(t *testing.T, handler http.HandlerFunc) *client.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := client.New(" "+server.URL+"/api/v1/", "token\r\n")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAnswersOfProxiesAndStrangersAreExplained(t *testing.T) {
	for _, c := range []struct {
		status           int
		body, words      string
		passing, refused bool
	}{
		{422, `{"status": 422, "field": "good", "detail": "good is missing"}`, "good is missing", false, true},
		{503, `{"status": 503, "detail": "waiting for Postgres"}`, "waiting for Postgres", true, false},
		{502, "<h1>Bad Gateway</h1>", "502 Bad Gateway", true, false},
		{404, "not here", "not as bisectd does", false, false},
		{302, "", "leads to /sign-in", false, false},
		{200, "<html>", "does not answer as bisectd", false, false},
		{200, "{}", "does not answer as bisectd", false, false},
	} {
		server := against(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/sign-in")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		_, err := server.Result(t.Context(), 1)
		_, refused := errors.AsType[*refusal.Error](err)
		if !strings.Contains(fmt.Sprint(err), c.words) || server.Passing(err) != c.passing || refused != c.refused {
			t.Errorf("%d %s gives %#v", c.status, c.body, err)
		}
	}
	for _, server := range []string{"127.0.0.1:8420", "ftp://example.com", "https://me:password@example.com"} {
		if _, err := client.New(server, ""); err == nil || strings.Contains(err.Error(), "me:password") {
			t.Errorf("%s gives %v", server, err)
		}
	}
}

func TestSubmissionWhoseAnswerIsLostIsRepeatedUnderItsKey(t *testing.T) {
	keys := make(chan string, 2)
	server := against(t, func(w http.ResponseWriter, r *http.Request) {
		if keys <- r.Header.Get("Idempotency-Key"); len(keys) == 1 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Idempotent-Replayed", "true")
		fmt.Fprint(w, `{"id": 7}`)
	})
	inquiry, err := server.Submit(t.Context(), api.Request{Kind: record.Bisection, Job: "unit", Good: "v1"})
	if err != nil || inquiry.ID != 7 || inquiry.Earlier {
		t.Fatalf("got %d, %v, %v", inquiry.ID, inquiry.Earlier, err)
	}
	if first, second := <-keys, <-keys; first == "" || first != second {
		t.Errorf("the keys were %q and %q", first, second)
	}
}
