package kube_test

import (
	"net/http/httptest"
	"os"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/git/gittest"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/service"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/store/postgres/pgtest"
)

func TestCancelRemovesTheJobsOfAnInterruptedCommand(t *testing.T) {
	t.Parallel()
	ctx, b, repo := t.Context(), newBed(t, standIn(t)), gittest.New(t)
	n, err := service.Open(ctx, service.Options{DataDir: t.TempDir(), DatabaseURL: pgtest.Database(t)})
	check(t, err)
	defer n.Close()
	listener := httptest.NewServer(n.AttemptHandler())
	defer listener.Close()
	n.PublicURL = listener.URL

	began := t.TempDir() + "/began"
	request := inquiries.Request{Kind: record.Bisection, Keys: job.Overrides{}, Good: repo.Commit("Begin", gittest.Files{"a": "a"}), Bad: repo.Commit("Go on", gittest.Files{"b": "b"})}
	for name, value := range b.keys(keys{"repo": repo.Dir, "command": sh("touch " + began + "; sleep 600")}) {
		request.Keys.Set(name, value)
	}
	asked, err := n.Inquiries.Submit(ctx, request)
	check(t, err)
	command := func() *service.Foreground {
		foreground, err := n.Foreground(ctx, func(job.Runner, bool) error { return nil })
		check(t, err)
		return foreground
	}
	first := command()
	_, err = first.Own(ctx, asked.ID, nil)
	check(t, err)
	servertest.Eventually(t, "the run to begin", func() bool { _, err := os.Stat(began); return err == nil })
	first.Stop()
	if left := b.leftovers(); len(left) != 2 {
		t.Fatalf("the command left %v, not its Job and its pod", left)
	}

	check(t, n.Inquiries.Steer(ctx, asked.ID, record.Cancel, api.Steering{}, inquiries.Caller{}))
	check(t, command().TakeUp(ctx, asked.ID, false))
	if left := b.leftovers(); len(left) > 0 {
		t.Errorf("the cancel left %v", left)
	}
}
