package inquiries

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/stages"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// A proxy searches in a bisection of its own, and the real job makes no run until that has ended.
// The commits that it names are then the first to be tested; see bisect.Evidence.Nominees.

// awaitProxy returns the step of a bisection whose proxy is still searching, and otherwise takes in the proxy's answer.
func (e *Coordinator) awaitProxy(ctx context.Context, s *snapshot) (step store.Step, waits bool, err error) {
	if !s.Standing.Proxy.Searching() {
		return step, false, nil
	}
	proxy, err := e.Store.Inquiry(ctx, s.Standing.Proxy.ID)
	if err != nil {
		return step, false, err
	}
	if s.Standing.Proxy = answerOf(proxy); !proxy.State.Open() || s.timeIsUp() {
		return step, false, nil
	}
	standing := s.standing()
	if standing.Start, standing.Commits = s.Standing.Start, s.Standing.Commits; s.Standing.Bisection == nil {
		history, err := e.Store.History(ctx, s.ID)
		if err != nil {
			return step, false, err
		}
		standing.Start, standing.Commits = history.Start, len(history.Main.Commits)-1-history.Start
	}
	reason := fmt.Sprintf("The proxy searches first, as bisection %d; `bisectd cancel %[1]d` goes on without it.", proxy.ID)
	standing.Bisection = &stages.Standing{State: bisect.Running, Reason: reason}
	step = store.Step{State: record.Running, Reason: reason, Standing: standing, Due: time.Minute}
	if s.Spec.MaxTime > 0 {
		step.Due = min(step.Due, time.Duration(s.Spec.MaxTime)-s.Active)
	}
	return step, true, nil
}

// answerOf returns what a proxy's search has come to.
func answerOf(search record.Inquiry) *record.Proxy {
	proxy := &record.Proxy{ID: search.ID, Runs: search.Standing.Runs}
	standing := cmp.Or(search.Standing.Bisection, &stages.Standing{})
	switch state := search.State; {
	case state.Open():
	case state == record.Canceled:
		proxy.Dropped = "it was canceled"
	case state == record.Failed:
		cause, _, _ := strings.Cut(search.Error, "\n")
		cause, _, _ = strings.Cut(cause, ". The log of run")
		proxy.Dropped = "it failed: " + cause
	case bisect.State(state) == bisect.Inconclusive:
		proxy.Dropped = "it could name no commit"
	default:
		for _, culprit := range standing.Culprits {
			if culprit.RevertedBy == "" {
				proxy.Named = append(proxy.Named, culprit.Suspects)
			}
		}
		for _, stage := range standing.Stages {
			if stage.Merge != "" {
				proxy.Merges = append(proxy.Merges, stage.Merge)
			}
		}
		if proxy.Named == nil {
			proxy.Merges, proxy.Dropped = nil, "it sees no change between the ends"
		}
	}
	return proxy
}

// heedProxy adds what the proxy named. Where untestable commits hid a culprit from it, they are only a hint.
func (s *snapshot) heedProxy(evidence *stages.Evidence) {
	proxy := cmp.Or(s.Standing.Proxy, &record.Proxy{})
	evidence.Nominees = slices.Clone(proxy.Merges)
	for _, suspects := range proxy.Named {
		if len(suspects) == 1 {
			evidence.Nominees = append(evidence.Nominees, suspects[0])
		} else {
			evidence.Hints = append(evidence.Hints, suspects)
		}
	}
}

// acts returns what was done to an inquiry. A proxy also heeds the hints and skips of the bisection that it searches for.
func (e *Coordinator) acts(ctx context.Context, inquiry record.Inquiry) ([]record.Act, error) {
	own, err := e.Store.Acts(ctx, inquiry.ID)
	if err != nil || inquiry.ProxyOf == 0 {
		return own, err
	}
	shared, err := e.Store.Acts(ctx, inquiry.ProxyOf)
	shared = slices.DeleteFunc(shared, func(act record.Act) bool {
		return !slices.Contains([]record.Verb{record.Hint, record.Skip, record.Unskip}, act.Verb)
	})
	return slices.SortedFunc(slices.Values(append(own, shared...)), func(a, b record.Act) int { return cmp.Compare(a.ID, b.ID) }), err
}

// checkNotProxy refuses to pause or resume a proxy's search by itself.
func (a *act) checkNotProxy() error {
	if verb := a.change.Verb; a.inquiry.ProxyOf != 0 && (verb == record.Pause || verb == record.Resume) {
		return refusal.Conflict("bisection %d is the search of a proxy, and stops and goes on with bisection %d; %s that one", a.inquiry.ID, a.inquiry.ProxyOf, verb)
	}
	return nil
}
