package inquiries

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// prepareProxy adds to a pinned bisection the search of its job's proxy. One that the request names
// must be able to start. One that a saved job names is dropped if it cannot, since nobody may be there to mend it.
func (e *Coordinator) prepareProxy(ctx context.Context, p *preparation, request Request, spec job.Spec) error {
	if spec.Proxy == "" {
		return nil
	}
	asked := Request{Kind: record.Bisection, Good: p.Good, Bad: p.Bad, Caller: request.Caller}
	cheap, saved, err := e.proxyOf(ctx, request.Job, spec)
	if err == nil {
		asked.Job = saved
		p.proxy, err = e.pin(ctx, asked, cheap)
		err = ofProxy(spec, err)
	}
	if _, named := request.Keys["proxy"]; err != nil {
		if _, refused := errors.AsType[*refusal.Error](err); named || !refused {
			return err
		}
		p.ProxyDropped = strings.TrimPrefix(err.Error(), "proxy "+spec.Proxy+": ")
		return nil
	}
	p.proxy.History.Hints = p.History.Hints
	p.Proxy, p.Fingerprint = &p.proxy.Submission, digest([]string{p.Fingerprint, p.proxy.Fingerprint})
	p.Proxy.Fingerprint = digest(p.Fingerprint) // No command resumes it by itself.
	return nil
}

// proxyOf returns the job with which the proxy of another searches, and its name if it is a saved one.
func (e *Coordinator) proxyOf(ctx context.Context, name string, spec job.Spec) (cheap job.Spec, saved string, err error) {
	request := Request{Kind: record.Bisection, Job: spec.Proxy}
	if at := slices.IndexFunc(spec.Files, func(f job.File) bool { return f.Role == job.ProxyJob && f.Path == spec.Proxy }); at >= 0 {
		if json.Unmarshal(spec.Files[at].Content, &request.Keys) != nil || request.Keys == nil {
			return cheap, "", refusal.Invalid("files", "the file of proxy %q is no job; give its keys as a JSON object", spec.Proxy)
		}
		request.Job = ""
		request.Keys.Set("repo", spec.Repo)
		request.Keys.Set("repo_token", spec.RepoToken)
		request.Keys.Set("deploy_key", spec.DeployKey)
		request.Keys.Set("refs", spec.Refs)
	} else if spec.Proxy == name {
		return cheap, "", refusal.Invalid("proxy", "job %s is its own proxy; name a cheaper job, or none", name)
	} else if job.ValidateName("proxy", spec.Proxy) != nil {
		return cheap, "", refusal.Invalid("proxy", "proxy %.120q is no job's name; give that of a saved job, since only the command line can read a file", spec.Proxy)
	}
	switch cheap, err = e.specFor(ctx, request); {
	case err != nil:
		return cheap, "", ofProxy(spec, err)
	case cheap.Proxy != "":
		return cheap, "", job.NestedProxy(spec.Proxy, cheap.Proxy)
	case cheap.Runner == job.ByHand:
		return cheap, "", refusal.Invalid("proxy", "the runs of proxy %s are made by hand, and a proxy searches unattended; give it another runner, or bisect with it and give its answer as --suspect", spec.Proxy)
	}
	cheap = cheap.AsProxyOf(spec)
	return cheap, request.Job, ofProxy(spec, cheap.Validate())
}

// ofProxy says that a refusal is about the proxy's job.
func ofProxy(spec job.Spec, err error) error {
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return refusal.Invalid("proxy", "proxy %s: %s", spec.Proxy, refused.Message)
	}
	if err != nil {
		return fmt.Errorf("proxy %s: %w", spec.Proxy, err)
	}
	return nil
}

// checkProxy refuses to save a job whose proxy could not search, or that has one and is one.
func (e *Coordinator) checkProxy(ctx context.Context, name string, spec job.Spec) error {
	if spec.Proxy == "" {
		return nil
	}
	if _, _, err := e.proxyOf(ctx, name, spec); err != nil {
		return err
	}
	jobs, err := e.Store.ListJobs(ctx, "", math.MaxInt32)
	if at := slices.IndexFunc(jobs, func(other record.Job) bool { return other.Spec.Proxy == name }); at >= 0 {
		return refusal.Invalid("proxy", "job %s is the proxy of job %s, so it cannot have one itself; take the proxy out of one of them", name, jobs[at].Name)
	}
	return err
}
