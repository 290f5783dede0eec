package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/api/client"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// restartTime is how long a server may be away, as for an upgrade, before a follower gives up.
const restartTime = 5 * time.Minute

// remoteBackend has a server carry out the use cases. It first resolves what means something only in the caller's clone.
type remoteBackend struct {
	*client.Client
	// url is where this command reaches the server, and publicURL where people do.
	url, publicURL string
}

// openRemote asks the server at once, so that a wrong URL or token is not waited out.
func openRemote(ctx context.Context, server string) (*remoteBackend, error) {
	c, err := client.New(server, os.Getenv("BISECTD_TOKEN"))
	if err != nil {
		return nil, err
	}
	session, err := c.Session(ctx)
	return &remoteBackend{c, server, session.PublicURL}, err
}

func (b *remoteBackend) Submit(ctx context.Context, request api.Request) (api.Submitted, error) {
	inquiry, err := b.submit(ctx, request)
	if err == nil {
		fmt.Fprintf(os.Stderr, "Following %s %d: %s\n", request.Kind, inquiry.ID, b.link(inquiry.ID))
	}
	return inquiry, err
}

func (b *remoteBackend) submit(ctx context.Context, request api.Request) (api.Submitted, error) {
	clone, err := exportKeys(ctx, request.Keys, request.Job != "")
	if err != nil {
		return api.Submitted{}, err
	}
	if request.Job == "" && request.Kind == record.Bisection && clone != "" {
		if spec, _ := job.Default().With(request.Keys); spec.Branch == "" {
			request.Bad = cmp.Or(request.Bad, "HEAD")
		}
	}
	revisions := []*string{&request.Good, &request.Bad}
	if request.Patch != nil {
		revisions = revisions[:1] // The other only names the patch.
	}
	if err := clone.resolve(ctx, revisions...); err != nil {
		return api.Submitted{}, err
	}
	request.Join = true
	inquiry, err := b.Client.Submit(ctx, request)
	if inquiry.Earlier {
		fmt.Fprintf(os.Stderr, "The server has not finished %s %d, which asks the same and keeps its own budget; --fresh starts anew.\n", request.Kind, inquiry.ID)
	}
	return inquiry, err
}

func (b *remoteBackend) link(id int64) string { return plain.Line(api.Link(b.publicURL, id)) }

func (f *commonFlags) bindDetach(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.detach, "detach", false, "Leave it to the server, and print only its link")
}

// submitDetached starts an inquiry on a server, and does not follow it.
func (f *commonFlags) submitDetached(cmd *cobra.Command, request api.Request) error {
	if f.serverURL() == "" {
		return refusal.Invalid("detach", "--detach needs a server to leave the work to; give --server URL, or set BISECTD_SERVER")
	}
	b, err := openRemote(cmd.Context(), f.serverURL())
	if err != nil {
		return err
	}
	inquiry, err := b.submit(cmd.Context(), request)
	if err != nil {
		return err
	}
	if !f.json {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), b.link(inquiry.ID))
		return err
	}
	cmd.PrintErrln(b.link(inquiry.ID))
	result, err := b.Result(cmd.Context(), inquiry.ID)
	if err != nil {
		return err
	}
	return printJSON(cmd, result.Document())
}

func (b *remoteBackend) Steer(ctx context.Context, id int64, verb record.Verb, steering api.Steering) error {
	if err := cloneHere(ctx).resolve(ctx, &steering.Commit, &steering.Through); err != nil {
		return err
	}
	return b.Client.Steer(ctx, id, verb, steering)
}

func (b *remoteBackend) SaveJob(ctx context.Context, edit api.JobEdit) (api.Job, error) {
	if _, err := exportKeys(ctx, edit.Keys, false); err != nil {
		return api.Job{}, err
	}
	return b.Client.SaveJob(ctx, edit)
}

func (b *remoteBackend) TakeUp(context.Context, int64) error { return nil }

func (b *remoteBackend) Post(context.Context, int64) error { return nil }

func (b *remoteBackend) Working() bool { return false }

func (b *remoteBackend) Dashboard(_ context.Context, page string) (link string, stop func() error, err error) {
	return strings.TrimRight(b.url, "/") + page, nil, nil
}

func (b *remoteBackend) Patience() time.Duration { return restartTime }

func (b *remoteBackend) Afterwards(id int64) string {
	return fmt.Sprintf("the server goes on with it: `bisectd show %d --follow` follows it again, and `bisectd cancel %[1]d` ends it", id)
}

func (b *remoteBackend) Close() error { return nil }

// clone is the path of the caller's own repository, or empty.
type clone string

func cloneHere(ctx context.Context) clone {
	path, _ := git.Locate(ctx, ".") // Outside a clone, HEAD is the server's.
	return clone(path)
}

// resolve replaces the revisions that only this clone understands.
func (c clone) resolve(ctx context.Context, revisions ...*string) (err error) {
	for _, revision := range revisions {
		if c == "" {
			break
		}
		if *revision, err = git.Portable(ctx, string(c), *revision); err != nil {
			return err
		}
	}
	return nil
}

// exportKeys rewrites the keys that mean something only here. A relative repo
// is the caller's clone and becomes its remote; an absolute one is a path on the server.
func exportKeys(ctx context.Context, keys job.Overrides, savedJob bool) (here clone, err error) {
	spec, err := job.Default().With(keys)
	switch {
	case err != nil:
		return "", err
	case spec.Repo == "" && savedJob:
		here = cloneHere(ctx)
	case !filepath.IsAbs(spec.Repo) && !git.IsURL(spec.Repo):
		path, err := git.Locate(ctx, spec.Repo)
		if err != nil {
			return "", err
		}
		remote, err := git.RemoteURL(ctx, path)
		if _, none := errors.AsType[*refusal.Error](err); none {
			fmt.Fprintf(os.Stderr, "%s has no remote, so the server must find it under that path.\n", plain.Line(path))
			remote = path
		} else if err != nil {
			return "", err
		}
		// A password in the clone's remote is the caller's own, and was never typed here.
		keys.Set("repo", git.Redact(remote))
		here = clone(path)
	}
	if len(spec.Dependency) > 0 {
		keys.Set("dependency", spec.WithRepos(func(d job.Dependency) string { return exportDependency(ctx, d.Repo) }).Dependency)
	}
	for name, revisions := range map[string][]string{"revert": slices.Clone(spec.Revert), "suspect": slices.Clone(spec.Suspect)} {
		for i := range revisions {
			if err := here.resolve(ctx, &revisions[i]); err != nil {
				return "", err
			}
			keys.Set(name, revisions)
		}
	}
	return here, nil
}

// exportDependency turns a relative path into that clone's remote, as for repo, or else into an absolute one.
func exportDependency(ctx context.Context, repo string) string {
	if filepath.IsAbs(repo) || git.IsURL(repo) {
		return repo
	}
	if remote, err := git.RemoteURL(ctx, repo); err == nil {
		return git.Redact(remote)
	}
	absolute, _ := filepath.Abs(repo) // The server says that it is not there.
	return absolute
}
