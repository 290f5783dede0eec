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

// outposts is what a node needs for attempts on other machines. None of it does anything until it is used.
type outposts struct {
	program *remote.Program
	kube    *kube.Runner
}

func newOutposts() outposts {
	program := &remote.Program{Path: os.Getenv(remote.ProgramVariable)}
	return outposts{program, kube.New(program)}
}

// AttemptHandler answers `bisectd exec`, below remote.Prefix.
func (n *Node) AttemptHandler() http.Handler {
	return remote.Handler(dispatch.Gateway{Store: n.Store, Mirrors: n.Engine.Mirrors, Trees: remote.NewTrees(n.DataDir)}, n.outposts.program)
}

func (n *Node) checkRunner(ctx context.Context, spec job.Spec, members []job.Member) error {
	if spec.Runner == job.ByWebhook {
		return webhook.Check(spec.Place, members)
	}
	return n.outposts.kube.Check(ctx, spec, members, n.PublicURL)
}

// Tidy removes the attempts that were left running by the command of an inquiry that has since ended.
func (n *Node) Tidy(ctx context.Context, id int64, work Work) error {
	if left, err := n.Store.Unreleased(ctx, id); err != nil || !left {
		return err
	}
	c, ctx, err := n.newCrew(ctx, work)
	if err != nil {
		return err
	}
	defer c.Stop()
	return c.dispatcher(store.Scope(id)).Tidy(ctx)
}
