package inquiries

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"os"
	"reflect"
	"slices"

	"bisectd/internal/api"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// Caller is who asks.
type Caller struct {
	Name string
	// Operator may set only the search's settings, and name only revisions
	// that the job's refs reach.
	Operator bool
}

// Request asks for an inquiry.
type Request struct {
	Kind record.Kind
	// Job names a saved job, or is empty. Keys override that job or the defaults.
	Job  string
	Keys job.Overrides
	// Good and Bad are the revisions A and B of a comparison.
	Good, Bad string
	// Patch makes a comparison's B from A; Bad then only names it.
	Patch []byte
	// Commits are those that a measurement runs, once for each time it is listed.
	Commits []string
	// Join asks a server for an unfinished inquiry that asks the same, if it has one.
	Join bool `json:"-"`

	IdempotencyKey string `json:"-"`
	Caller         Caller `json:"-"`
}

// Submitted is the inquiry that answers a request.
type Submitted struct {
	ID int64
	// Earlier says that it was there already.
	Earlier bool
	// Spec is the request's job, pinned.
	Spec job.Spec
}

// Submit checks a request, pins all that it names, and stores it. A refusal leaves nothing behind.
func (e *Coordinator) Submit(ctx context.Context, request Request) (Submitted, error) {
	requestHash := digest(request)
	if request.IdempotencyKey != "" {
		// A repeat is answered even if its revisions have moved or gone since.
		if id, err := e.Store.Repeated(ctx, request.IdempotencyKey, requestHash); err != nil || id != 0 {
			return Submitted{ID: id, Earlier: true}, err
		}
	}
	p, err := e.prepare(ctx, request)
	if err != nil {
		return Submitted{}, err
	}
	for each := p; each != nil; each = each.proxy {
		if err := each.mirror.Pin(ctx, each.named...); err != nil {
			return Submitted{}, err
		}
		if err := e.Store.SaveCommits(ctx, each.Spec.Repo, each.commits); err != nil {
			return Submitted{}, err
		}
	}
	p.IdempotencyKey, p.RequestHash, p.Join = request.IdempotencyKey, requestHash, request.Join
	id, earlier, err := e.Store.Submit(ctx, p.Submission)
	return Submitted{id, earlier, p.Spec}, err
}

// Preview checks a request for a bisection as Submit does, and stores nothing.
func (e *Coordinator) Preview(ctx context.Context, request Request) (api.Preview, error) {
	request.Kind = record.Bisection
	p, err := e.prepare(ctx, request)
	if err != nil {
		return api.Preview{}, err
	}
	main := p.History.Main
	return api.Preview{
		Good: p.Good, Bad: p.Bad, Commits: len(main.Commits) - 1 - p.History.Start, Merges: len(main.Merges), Reverts: len(main.Reverts), Settings: len(p.History.Settings),
		Forecast: firstForecast(p.Spec, *p.History),
	}, nil
}

// preparation is a submission while its names are being pinned.
type preparation struct {
	store.Submission
	resolver
	// commits holds all that may be shown.
	commits []git.Commit
	proxy   *preparation
}

func (e *Coordinator) prepare(ctx context.Context, request Request) (*preparation, error) {
	spec, err := e.specFor(ctx, request)
	if err != nil {
		return nil, err
	}
	p, err := e.pin(ctx, request, spec)
	if err != nil {
		return nil, err
	}
	return p, e.prepareProxy(ctx, p, request, spec)
}

// pin fixes all that a request and its job name.
func (e *Coordinator) pin(ctx context.Context, request Request, spec job.Spec) (*preparation, error) {
	mirror, err := e.Mirror(ctx, spec)
	if err != nil {
		return nil, err
	}
	p := &preparation{
		Submission: store.Submission{Kind: request.Kind, Job: request.Job, Spec: spec, Served: e.Served, Actor: request.Caller.Name},
		resolver:   resolver{mirror: mirror, refs: spec.Refs, guarded: request.Caller.Operator},
	}
	switch request.Kind {
	case record.Bisection:
		err = p.pinBisection(ctx, request)
	case record.Comparison:
		err = p.pinComparison(ctx, request)
	case record.Measurement:
		err = p.pinMeasurement(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	shown, err := mirror.Commits(ctx, p.named...)
	if err != nil {
		return nil, err
	}
	p.commits = append(p.commits, shown...)
	p.Forge = spec.Project(mirror.Forge(ctx))
	if err := e.checkPosting(request, p); err != nil {
		return nil, err
	}
	if p.Conditions, err = e.conditions(p.Spec); err != nil {
		return nil, err
	}
	p.Fingerprint = fingerprint(p.Submission)
	return p, nil
}

// specFor returns the request's job with its overrides, validated.
func (e *Coordinator) specFor(ctx context.Context, request Request) (job.Spec, error) {
	spec := job.Default()
	if request.Job != "" {
		saved, err := e.Store.JobWithFiles(ctx, request.Job)
		if err != nil {
			return spec, err
		}
		spec = saved.Spec
	}
	if request.Caller.Operator {
		if err := checkOperable(request); err != nil {
			return spec, err
		}
	}
	merged, err := spec.With(request.Keys)
	if err != nil {
		return spec, err
	}
	if merged, err = merged.Unmasked(spec); err != nil {
		return spec, err
	}
	if _, given := request.Keys["post_token"]; !given && lessSure(merged.Search, spec.Search) {
		merged.PostToken = ""
	}
	if merged = merged.For(string(request.Kind)); merged.ReceiveOnly {
		return spec, refusal.Invalid("receive_only", "the job only receives results, so it cannot run; give it a command, and leave receive_only out")
	}
	if request.Kind == record.Measurement && merged.Runner == job.ByHand {
		return spec, refusal.Invalid("runner", "the job's runs are made by hand, so bisectd cannot measure for its series; push the results")
	}
	if _, sent := request.Keys["files"]; sent {
		merged.Files = withSavedFiles(merged, spec.Files)
	}
	// A saved place was checked then; what is wrong with it now is shown as the reason for waiting.
	if merged, err = settle(ctx, merged); err != nil || reflect.DeepEqual(merged.Place, spec.Place) {
		return merged, err
	}
	return merged, e.checkPlace(ctx, merged)
}

func checkOperable(request Request) error {
	if request.Job == "" {
		return refusal.Forbidden("job", "a token that may only operate must name a job; an administrator adds one with `bisectd job apply`")
	}
	if request.Patch != nil {
		return refusal.Forbidden("patch", "a token that may only operate cannot run a patch; push it to a branch, or ask an administrator")
	}
	for _, name := range slices.Sorted(maps.Keys(request.Keys)) {
		key, err := job.FindKey(name)
		if err != nil {
			return err
		}
		if !key.Operable {
			return refusal.Forbidden(name, "%s changes what runs, and this token may set only the search's settings; ask an administrator to change the job", name)
		}
	}
	return nil
}

// withSavedFiles adds to the files that came with a request those of the saved job that they do not replace.
func withSavedFiles(spec job.Spec, saved []job.File) []job.File {
	kept := slices.DeleteFunc(slices.Clone(saved), func(old job.File) bool {
		return slices.ContainsFunc(spec.Files, func(f job.File) bool { return f.Role == old.Role && f.Path == old.Path })
	})
	return append(kept, spec.Files...)
}

// settle validates a spec, and replaces what it says relative to this process.
func settle(ctx context.Context, spec job.Spec) (_ job.Spec, err error) {
	if err := spec.Validate(); err != nil {
		return spec, err
	}
	if spec.Repo, err = git.Locate(ctx, spec.Repo); err != nil {
		return spec, err
	}
	spec.Causes = spec.WithRepos(func(d job.Dependency) string { return locateDependency(ctx, d.Repo) })
	spec.Env, err = withValues(spec.Env)
	return spec, cmp.Or(err, checkSecrets(spec))
}

func (e *Coordinator) conditions(spec job.Spec) (job.Conditions, error) {
	if spec.Runner != job.Local {
		return spec.Conditions("", nil), nil
	}
	outside, err := outsideFiles(spec)
	if err != nil {
		return job.Conditions{}, err
	}
	if e.Served {
		// Servers share their work, and each run records the one that made it.
		return spec.Conditions("servers", outside), nil
	}
	host, err := os.Hostname()
	return spec.Conditions(host, outside), err
}

// fingerprint is equal for submissions that ask the same, whatever their budgets.
func fingerprint(n store.Submission) string {
	search := n.Spec.Search
	search.MaxRuns, search.MaxTime, search.Slots, search.Fresh = 0, 0, 0, false
	if search.Judge == job.Level {
		search.Judge = ""
	}
	asked := []any{n.Kind, n.Conditions.Hash(), n.Good, n.Bad, n.Sides, search, n.Spec.MetricPattern, n.Spec.InfraPattern}
	if !reflect.ValueOf(n.Spec.Causes).IsZero() {
		asked = append(asked, n.Spec.Causes)
	}
	return digest(asked)
}

func digest(value any) string {
	document, _ := json.Marshal(value) // What is passed here was decoded from JSON, or is plain data.
	return job.Digest(document)
}
