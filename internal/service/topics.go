package service

import (
	"context"
	"slices"

	"bisectd/internal/store"
)

// Topic is something that is shown and may change. It holds every signal that tells of that.
type Topic []store.Topic

// The topics of whole lists.
var (
	// AllInquiries holds the queue's signal, which each decision that plans a run gives.
	AllInquiries   = Topic{store.Inquiries, store.Queue}
	AllJobs        = Topic{store.Jobs}
	AllPools       = Topic{store.Pools, store.Queue}
	AllRegressions = Topic{store.Regressions, store.Inquiries}
)

// InquiryTopic is a bisection or a comparison, with its runs and acts.
func InquiryTopic(id int64) Topic { return Topic{store.InquiryTopic(id)} }

// JobTopic is a job with its series, ticks, regressions and bisections.
func JobTopic(name string) Topic {
	return Topic{store.SeriesTopic(name), store.Regressions, store.Jobs, store.Inquiries}
}

// RunTopic is a run as RunIn shows it. It holds the inquiry's signal too, since a
// decision reads a run, and an act voids it, after the run's own last signal.
func (s Service) RunTopic(ctx context.Context, id, in int64) Topic {
	run, _ := s.instance.Store.RunIn(ctx, id, in) // Whoever reads the run is told of an error.
	return Topic{store.RunTopic(id), store.InquiryTopic(run.InquiryID)}
}

// Follow returns a channel that is signalled when one of some topics may have changed, until stop is called.
func (n *Instance) Follow(topics ...Topic) (changes <-chan struct{}, stop func()) {
	signals := slices.Concat(topics...)
	slices.Sort(signals)
	return n.Store.Watch(slices.Compact(signals)...)
}
