package server_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const admin = servertest.AdminToken

type keys = servertest.Keys

// wantProblem checks that a reply is a problem document with a status, a field and some words.
func wantProblem(t *testing.T, reply servertest.Reply, status int, field, words string) {
	t.Helper()
	var problem api.Problem
	err := json.Unmarshal([]byte(reply.Body), &problem)
	if err != nil || reply.Header.Get("Content-Type") != "application/problem+json" || reply.Status != status || problem.Status != status ||
		problem.Field != field || !strings.Contains(problem.Detail, words) {
		t.Errorf("got %d %.500s\nwant a problem %d of field %q that says %q", reply.Status, reply.Body, status, field, words)
	}
}

func bisect(s *servertest.Server, job, good string, more keys) api.Bisection {
	body := keys{"job": job, "good": good}
	for name, value := range more {
		body[name] = value
	}
	return servertest.Call[api.Bisection](s, "POST", "/bisections", body)
}

func execSQL(t *testing.T, s *servertest.Server, statements string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), s.DatabaseURL)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if _, err := conn.Exec(t.Context(), statements); err != nil {
		t.Fatal(err)
	}
}
