package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/remote"
	"bisectd/internal/service/bumps"
	"bisectd/internal/store"
)

const (
	// maxReceived is well above the log, artifacts, result and build of one attempt, each sent several times.
	maxReceived = 2<<30 + 3*remote.MaxBuild
	// slowestHeartbeat also bounds how long a CI job takes to learn of a cancel.
	slowestHeartbeat = 10 * time.Second
)

// Gateway answers `bisectd exec` from the store. Any process can answer for any attempt.
type Gateway struct {
	Store   *store.Store
	Mirrors *git.Mirrors
	Trees   *remote.Trees
	Builds  *remote.Builds
	Runners map[job.Runner]runner.Remote
}

var _ remote.Gateway = Gateway{}

// Expects implements remote.Gateway.
func (d Gateway) Expects(ctx context.Context, ticket string) error {
	return forExec(d.Store.CheckTicket(ctx, ticket))
}

// Redeem implements remote.Gateway.
func (d Gateway) Redeem(ctx context.Context, r remote.Redemption) (remote.Grant, error) {
	a, err := d.Store.RedeemTicket(ctx, r.Ticket, hashSecret(r.Ticket, r.Secret), job.Digest([]byte(r.Token)))
	if err != nil {
		return remote.Grant{}, forExec(err)
	}
	// The repository's credentials stay here, and are not even named as text to mask.
	a.Spec.Repo, a.Spec.Causes = git.Redact(a.Spec.Repo), a.Spec.WithoutLogins()
	return remote.Grant{
		Order: Order(a), InPlace: a.Spec.PlainOnly(),
		Heartbeat: min(time.Duration(a.Spec.SilenceTimeout)/heartbeatsPerTerm, slowestHeartbeat),
	}, nil
}

// hashSecret ignores the line end that a secret often gains on its way into a CI system.
func hashSecret(ticket, secret string) string {
	return job.Digest([]byte(ticket + " " + strings.TrimSpace(secret)))
}

// Open implements remote.Gateway.
func (d Gateway) Open(ctx context.Context, token string, bytes int64) (remote.Attempt, error) {
	a, err := d.Store.HearFrom(ctx, job.Digest([]byte(token)), bytes, maxReceived)
	return opened{d, a, NewRecorder(d.Store, a)}, forExec(err)
}

// forExec turns the store's errors into those that tell `bisectd exec` whether to try again.
func forExec(err error) error {
	switch {
	case errors.Is(err, store.ErrNoTicket), errors.Is(err, store.ErrLeaseLost):
		return remote.ErrRefused
	case err != nil && store.Unavailable(err):
		return remote.ErrAway
	}
	return err
}

// opened is an attempt as its token opens it.
type opened struct {
	Gateway
	assignment store.Assignment
	recorder   *Recorder
}

func (o opened) Enter(ctx context.Context, phase attempt.Phase) error {
	return forExec(o.recorder.Enter(ctx, phase))
}

func (o opened) Log(ctx context.Context, chunks []attempt.Chunk) error {
	return forExec(o.recorder.Log(ctx, chunks))
}

func (o opened) Artifact(ctx context.Context, path string, content []byte) error {
	return forExec(o.recorder.Artifact(ctx, path, content))
}

func (o opened) Measured(ctx context.Context, result attempt.Result) error {
	return forExec(o.recorder.Measured(ctx, result))
}

func (o opened) Finish(ctx context.Context, result attempt.Result, tail []attempt.Chunk) error {
	return forExec(o.recorder.Finish(ctx, result, tail))
}

func (o opened) Wanted(ctx context.Context) (bool, error) {
	hold, err := o.Store.CheckLease(ctx, o.assignment.Lease)
	return !hold.Dropped, forExec(err)
}

func (o opened) Leave(ctx context.Context, reason string) error {
	return forExec(o.Store.SaveLeaveReason(ctx, o.assignment, "the attempt was given up where it ran: "+reason))
}

func (o opened) Tree(ctx context.Context) (remote.Archive, error) {
	candidate := o.assignment.Candidate
	archive, err := o.Trees.Open(ctx, candidate.Commit, candidate.Tree, git.Sparse(o.assignment.Spec.SparsePatterns), o.source)
	return archive, forExec(err)
}

func (o opened) source(ctx context.Context) (*git.Mirror, git.Recipe, error) {
	return source(ctx, o.Store, o.Mirrors, o.assignment)
}

func (o opened) Builder() remote.Builder {
	return remote.Builder{Builds: o.Builds, Name: o.assignment.Name, Order: Order(o.assignment), Place: o.place, AtWork: o.mayBuild, Source: o.source}
}

// place adds to an order's Builder what gives a pod or a CI job its secrets, and the image that its tag stands for now.
func (o opened) place(ctx context.Context) (_ string, err error) {
	a, image := o.assignment, ""
	place := a.Spec.On(a.Member)
	if images, ok := o.Runners[place.Runner].(runner.Imaged); ok {
		if image, err = images.Image(ctx, runner.Launch{Name: a.Name, Place: place}); err != nil {
			return "", err
		}
	}
	place.Label, place.NodeSelector, place.InitImage = nil, nil, ""
	document, err := json.Marshal([]any{image, place.Pod, place.Webhook})
	return job.Digest(document), err
}

// mayBuild gives an attempt up sooner than its watchdog does, since a mistake costs only a second build.
func (o opened) mayBuild(ctx context.Context) bool {
	hold, err := o.Store.CheckLease(ctx, o.assignment.Lease)
	building := !slices.Contains([]attempt.Phase{attempt.Setup, attempt.Command, attempt.Teardown}, hold.Phase)
	return err != nil || building && !hold.Finished && !hold.Dropped && hold.LeaveReason == "" && time.Since(hold.Heard) < 3*slowestHeartbeat
}

// source returns the recipe of an assignment's tree, and a mirror that holds its commits.
func source(ctx context.Context, db *store.Store, mirrors *git.Mirrors, a store.Assignment) (mirror *git.Mirror, recipe git.Recipe, err error) {
	if a.Spec.Files, err = db.Files(ctx, a.ConditionsID); err != nil {
		return nil, recipe, err
	}
	recipe = bumps.Amend(a.Candidate.Recipe(a.Spec), a.Spec, a.Candidate.Candidate)
	if mirror, err = mirrors.Open(ctx, bumps.Source(a.Spec.Source(os.Getenv), a.Spec, a.Candidate.Candidate)); err != nil {
		return nil, recipe, err
	}
	// Another server may have planned the run, from its own mirror.
	return mirror, recipe, mirror.Ensure(ctx, slices.Concat([]string{recipe.Commit}, recipe.Onto, recipe.Reverts)...)
}
