package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"bisectd/internal/api"
	"bisectd/internal/git"
	"bisectd/internal/job"
)

// withProxyFile returns a job with its proxy among its files, if that is a file and not a saved job.
func withProxyFile(ctx context.Context, spec job.Spec) (job.Spec, error) {
	if !isJobFile(spec.Proxy) {
		return spec, nil
	}
	given := job.Overrides{}
	given.Set("repo", cmp.Or(spec.Repo, "."))
	given.Set("proxy", "")
	typed, cheap, err := readJob(ctx, spec.Proxy, given)
	if err != nil {
		return spec, fmt.Errorf("proxy: %w", err)
	}
	if written, _ := job.Default().With(typed.Keys); written.Proxy != "" {
		return spec, job.NestedProxy(spec.Proxy, written.Proxy)
	}
	content, err := json.Marshal(cheap.Overrides())
	spec.Files = append(spec.Files, job.File{Role: job.ProxyJob, Path: spec.Proxy, Mode: git.Regular, Content: content})
	return spec, err
}

// followProxy shows the search of a bisection's proxy to its end, if that is under way and has not been shown.
func (f *follower) followProxy(ctx context.Context) error {
	b := f.result.Bisection
	if b == nil || b.Reason == "" || b.Proxy == nil || b.Proxy.State != api.ProxySearching || b.State != "running" || f.shownProxy {
		return nil
	}
	f.shownProxy = true
	f.progress.Close()
	proxy := newFollower(f.backend, *b.Proxy.Bisection)
	if _, err := proxy.follow(ctx, func(api.Inquiry) bool { return false }); ctx.Err() == nil {
		return err
	}
	return nil // The caller says how to go on.
}
