package service

import (
	"context"
	"net/http"
	"os"

	"bisectd/internal/job"
	"bisectd/internal/runner/kube"
	"bisectd/internal/runner/remote"
	"bisectd/internal/runner/webhook"
	"bisectd/internal/service/dispatch"
	"bisectd/internal/store"
)

// remoteRunners are what an instance needs for attempts on other machines. None of it does anything until it is used.
type remoteRunners struct {
	program *remote.Program
	kube    *kube.Runner
}

func newRemoteRunners() remoteRunners {
	program := &remote.Program{Path: os.Getenv(remote.ProgramVariable)}
	return remoteRunners{program, kube.New(program)}
}

// AttemptHandler answers `bisectd exec`, below remote.Prefix.
func (n *Instance) AttemptHandler() http.Handler {
	return remote.Handler(dispatch.Gateway{Store: n.Store, Mirrors: n.Inquiries.Mirrors, Trees: remote.NewTrees(n.DataDir)}, n.remote.program)
}

func (n *Instance) checkRunner(ctx context.Context, spec job.Spec, members []job.Member) error {
	if spec.Runner == job.ByWebhook {
		return webhook.Check(spec.Place, members)
	}
	return n.remote.kube.Check(ctx, spec, members, n.PublicURL)
}

// Tidy removes the attempts that were left running by the command of an inquiry that has since ended.
func (n *Instance) Tidy(ctx context.Context, id int64, work Work) error {
	if left, err := n.Store.Unreleased(ctx, id); err != nil || !left {
		return err
	}
	w, ctx, err := n.newWorkers(ctx, work)
	if err != nil {
		return err
	}
	defer w.Stop()
	return w.dispatcher(store.Scope(id)).Tidy(ctx)
}
