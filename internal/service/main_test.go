package service_test

import (
	"errors"
	"fmt"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/refusal"
	"bisectd/internal/service"
	"bisectd/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// start returns a server that runs nothing, with the job "unit" on ten commits.
func start(t *testing.T, keys servertest.Keys) (s *servertest.Server, commits []string) {
	s = servertest.Start(t, servertest.Options{Idle: true})
	_, commits = s.Plant("unit", keys)
	return s, commits
}

func as(s *servertest.Server, role api.Role) service.Service {
	return s.Instance.As(api.Caller{Name: fmt.Sprint("one who may ", role), Role: role})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refusedAs(kind refusal.Kind, err error) bool {
	refused, ok := errors.AsType[*refusal.Error](err)
	return ok && refused.Kind == kind
}

func errorOf[T any](_ T, err error) error { return err }
