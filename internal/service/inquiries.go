package service

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/store"
)

func (s Service) request(r api.Request) inquiries.Request {
	return inquiries.Request{
		Kind: r.Kind, Job: r.Job, Keys: r.Keys, Good: r.Good, Bad: r.Bad, Patch: r.Patch,
		Join: r.Join, IdempotencyKey: r.IdempotencyKey, Caller: s.actor(),
	}
}

// Submit starts a bisection or a comparison. A refusal leaves nothing behind.
func (s Service) Submit(ctx context.Context, request api.Request) (api.Submitted, error) {
	if err := s.caller.Require(api.Operate); err != nil {
		return api.Submitted{}, err
	}
	submitted, err := s.instance.Inquiries.Submit(ctx, s.request(request))
	if err != nil {
		return api.Submitted{}, err
	}
	return api.Submitted{ID: submitted.ID, Earlier: submitted.Earlier}, s.instance.adopt(ctx, submitted.ID)
}

// SubmitOwn is Submit for a command that runs the attempts itself, and so needs the job with its secrets.
func (s Service) SubmitOwn(ctx context.Context, request api.Request) (api.Submitted, job.Spec, error) {
	if err := s.caller.Require(api.Administer); err != nil {
		return api.Submitted{}, job.Spec{}, err
	}
	submitted, err := s.instance.Inquiries.Submit(ctx, s.request(request))
	return api.Submitted{ID: submitted.ID, Earlier: submitted.Earlier}, submitted.Spec, err
}

// Preview checks a request for a bisection as Submit does, estimates its cost, and stores nothing.
func (s Service) Preview(ctx context.Context, request api.Request) (api.Preview, error) {
	if err := s.caller.Require(api.Operate); err != nil {
		return api.Preview{}, err
	}
	return s.instance.Inquiries.Preview(ctx, s.request(request))
}

// Check refuses a request whose keys, repository, branch or runner would not do.
func (s Service) Check(ctx context.Context, request api.Request) error {
	if err := s.caller.Require(api.Operate); err != nil {
		return err
	}
	return s.instance.Inquiries.Check(ctx, s.request(request))
}

// Steer does one act to a bisection or a comparison.
func (s Service) Steer(ctx context.Context, id int64, verb record.Verb, steering api.Steering) error {
	if err := s.caller.Require(api.Operate); err != nil {
		return err
	}
	if err := s.instance.Inquiries.Steer(ctx, id, verb, steering, s.actor()); err != nil {
		return err
	}
	return s.instance.adopt(ctx, id)
}

// Kind says whether an id is that of a bisection, a comparison or a measurement.
func (s Service) Kind(ctx context.Context, id int64) (record.Kind, error) {
	inquiry, err := s.instance.Store.Inquiry(ctx, id)
	return inquiry.Kind, err
}

// Changes is signalled when an inquiry, or with id 0 their list, may have changed, until ctx ends.
func (s Service) Changes(ctx context.Context, id int64) <-chan struct{} {
	topic := store.Inquiries
	if id != 0 {
		topic = store.InquiryTopic(id)
	}
	changes, unwatch := s.instance.Store.Watch(topic)
	context.AfterFunc(ctx, unwatch)
	return changes
}

// Artifact returns the content of a file that an attempt kept.
func (s Service) Artifact(ctx context.Context, run int64, attempt int, path string) ([]byte, error) {
	return s.instance.Store.Artifact(ctx, run, attempt, path)
}
