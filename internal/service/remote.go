package service

import (
	"context"
	"net/http"
	"os"
	"path/filepath"

	"bisectd/internal/job"
	"bisectd/internal/runner"
	"bisectd/internal/runner/kube"
	"bisectd/internal/runner/remote"
	"bisectd/internal/runner/webhook"
	"bisectd/internal/service/dispatch"
)

// remoteRunners are what an instance needs for attempts on other machines. None of it does anything until it is used.
type remoteRunners struct {
	program *remote.Program
	byName  map[job.Runner]runner.Remote
}

func newRemoteRunners() remoteRunners {
	program := &remote.Program{Path: os.Getenv(remote.ProgramVariable)}
	return remoteRunners{program, map[job.Runner]runner.Remote{
		job.OnKubernetes: kube.New(program),
		job.ByWebhook:    webhook.Runner{},
	}}
}

// AttemptHandler answers `bisectd exec`, below remote.Prefix.
func (n *Instance) AttemptHandler() http.Handler {
	return remote.Handler(dispatch.Gateway{
		Store: n.Store, Mirrors: n.Inquiries.Mirrors, Runners: n.remote.byName,
		Trees: remote.NewTrees(n.DataDir), Builds: remote.NewBuilds(filepath.Join(n.DataDir, "remote-builds")),
	}, n.remote.program)
}

func (n *Instance) checkRunner(ctx context.Context, spec job.Spec, members []job.Member) error {
	return n.remote.byName[spec.Runner].Check(ctx, spec, members, n.PublicURL)
}
