package inquiries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/store"
)

// maxReason is the longest reason or note, in bytes.
const maxReason = 64 << 10

// Steer does one act to an inquiry, and stores who did it and why. An act that
// changes the evidence or the budget makes an inquiry that has concluded decide again.
func (e *Coordinator) Steer(ctx context.Context, id int64, verb record.Verb, steering api.Steering, caller Caller) error {
	if len(steering.Reason) > maxReason {
		return refusal.TooLarge("reason", "the reason is longer than %d KiB; shorten it, or link to the rest", maxReason>>10)
	}
	if strings.TrimSpace(steering.Reason) == "" && slices.Contains([]record.Verb{record.Void, record.Reopen, record.Note}, verb) {
		return refusal.Invalid("reason", "%s needs a reason; say it in a few words, for whoever reads this later", verb)
	}
	for {
		inquiry, err := e.Store.Inquiry(ctx, id)
		if err != nil {
			return err
		}
		a := &act{coordinator: e, inquiry: inquiry, Steering: steering, caller: caller}
		a.change.Act = record.Act{Verb: verb, Actor: caller.Name, Reason: steering.Reason}
		if err := a.prepare(ctx); err != nil {
			return err
		}
		if a.done {
			return nil
		}
		switch err := e.Store.Steer(ctx, inquiry, a.change); {
		case errors.Is(err, store.ErrStale):
		case err == nil && len(a.change.Runs) > 0:
			return e.decideUnasked(ctx)
		default:
			return err
		}
	}
}

// act is a steering request on its way to a change.
type act struct {
	coordinator *Coordinator
	api.Steering
	inquiry record.Inquiry
	caller  Caller
	change  store.Change
	// done says that things are already as asked.
	done bool
}

func (a *act) prepare(ctx context.Context) error {
	verb, inquiry := a.change.Verb, a.inquiry
	if inquiry.Kind != record.Bisection && slices.Contains([]record.Verb{record.Skip, record.Unskip, record.Hint, record.Widen, record.Reopen, record.Split}, verb) ||
		inquiry.Kind == record.Measurement && verb == record.AddRun {
		return refusal.Invalid("", "%s is for bisections, and %d is a %s", verb, inquiry.ID, inquiry.Kind)
	}
	if err := a.checkNotProxy(); err != nil {
		return err
	}
	switch verb {
	case record.Note:
		a.change.Summary = "added a note"
		return nil
	case record.Pause:
		return a.move(record.Paused, "paused it", inquiry.State.Active())
	case record.Cancel:
		return a.move(record.Canceled, "canceled it", inquiry.State.Open() || inquiry.State == record.Failed)
	case record.Resume:
		// Resuming one that waits for its infrastructure tries again at once.
		a.change.Forgive = inquiry.State == record.Failed
		err := a.move(record.Running, "resumed it", inquiry.State.Open() || inquiry.State == record.Canceled || inquiry.Resumable())
		a.done = a.done && inquiry.Waiting == "" && !inquiry.Unasked
		return cmp.Or(err, a.coordinator.MendFolder(ctx, inquiry))
	}
	if !inquiry.State.Open() && inquiry.State != record.Canceled {
		a.change.State, a.change.Forgive = record.Running, inquiry.State == record.Failed
	}
	prepare, known := map[record.Verb]func(context.Context) error{
		record.Void: a.mark, record.Unvoid: a.mark, record.Skip: a.skip, record.Unskip: a.skip,
		record.AddRun: a.addRun, record.Hint: a.hint, record.Budget: a.budget, record.Widen: a.widen, record.Reopen: a.reopen, record.Split: a.split,
	}[verb]
	if !known {
		return refusal.NotFound("there is no act %q; see `bisectd --help`", verb)
	}
	if err := prepare(ctx); err != nil || verb != record.Reopen {
		return err
	}
	return a.retryFaults(ctx)
}

func (a *act) move(to record.State, summary string, allowed bool) error {
	a.change.State, a.change.Summary, a.done = to, summary, a.inquiry.State == to
	if !allowed && !a.done {
		return refusal.Conflict("cannot %s %s %d, whose state is %s; to go on, reopen it or raise its budget", a.change.Verb, a.inquiry.Kind, a.inquiry.ID, a.inquiry.State)
	}
	return nil
}

func (a *act) mark(ctx context.Context) error {
	runs, err := a.coordinator.Store.Runs(ctx, a.inquiry.ID, a.Run-1, 1)
	switch {
	case err != nil:
		return err
	case len(runs) == 0 || runs[0].ID != a.Run:
		return refusal.Invalid("run", "%s %d has no run %d; `bisectd show %[2]d --runs` lists its runs", a.inquiry.Kind, a.inquiry.ID, a.Run)
	case runs[0].State != record.RunDone:
		return refusal.Conflict("run %d has no result yet; wait for it to end", a.Run)
	}
	if a.done = runs[0].Voided == a.change.Verb.Voids(); a.done && a.change.Verb == record.Unvoid {
		acts, err := a.coordinator.Store.Acts(ctx, a.inquiry.ID)
		if err == nil && !slices.ContainsFunc(acts, func(act record.Act) bool { return act.Verb.Voids() && slices.Contains(act.Runs, a.Run) }) {
			err = refusal.Conflict("run %d was never voided, and counts already; check its number", a.Run)
		}
		return err
	}
	a.change.Runs = []int64{a.Run}
	a.change.Summary = fmt.Sprintf("%s run %d", map[record.Verb]string{record.Void: "voided", record.Unvoid: "restored"}[a.change.Verb], a.Run)
	return nil
}

func (a *act) open(ctx context.Context) (*resolver, record.History, error) {
	mirror, err := a.coordinator.Mirror(ctx, a.inquiry.Spec)
	if err != nil {
		return nil, record.History{}, err
	}
	if err := mirror.Ensure(ctx, a.inquiry.Good, a.inquiry.Bad); err != nil {
		return nil, record.History{}, err
	}
	history, err := a.coordinator.Store.History(ctx, a.inquiry.ID)
	return &resolver{mirror: mirror, refs: a.inquiry.Spec.Refs, guarded: a.caller.Operator}, history, err
}

func (a *act) skip(ctx context.Context) error {
	r, history, err := a.open(ctx)
	if err != nil {
		return err
	}
	first, err := r.hint(ctx, "commit", a.Commit, history)
	if len(r.named) == 1 && r.named[0] == history.Main.Commits[0] {
		first, err = r.named, nil // The older end is no suspect, but it can be untestable.
	}
	if err != nil {
		return err
	}
	a.change.Commits = []string{r.named[0]}
	a.change.Summary = plain.Short(first[0])
	if a.Through != "" {
		last, err := r.suspect(ctx, "through", a.Through, history)
		if err != nil {
			return err
		}
		if a.change.Commits = stretch(history, r.named[0], last); a.change.Commits == nil {
			return refusal.Invalid("through", "%s and %s are not on one line of the range; name two of its first-parent commits", a.Commit, a.Through)
		}
		a.change.Summary = fmt.Sprintf("the %d commits from %s to %s", len(a.change.Commits), plain.Short(r.named[0]), plain.Short(last))
	}
	return a.changeSkips(ctx)
}

// changeSkips says what a skip or an unskip changes. One that was done already changes nothing.
func (a *act) changeSkips(ctx context.Context) error {
	acts, err := a.coordinator.Store.Acts(ctx, a.inquiry.ID)
	if err != nil {
		return err
	}
	skipped, skips := record.Skips(acts), a.change.Verb == record.Skip
	changed, known := 0, false
	for _, commit := range a.change.Commits {
		now, ever := skipped[commit]
		if known = known || ever; now != skips {
			changed++
		}
	}
	switch a.done = changed == 0; {
	case !skips && !known:
		return refusal.Conflict("nobody has skipped %s, so there is no skip to take back; to test a commit again that a run found untestable, void that run", a.change.Summary)
	case changed < len(a.change.Commits):
		a.change.Summary = fmt.Sprintf("%d of %s", changed, a.change.Summary)
	}
	a.change.Summary = map[bool]string{true: "skipped ", false: "no longer skips "}[skips] + a.change.Summary
	return a.dropSkipped(ctx)
}

// stretch returns the commits between two of one line, both included, or nil.
func stretch(history record.History, a, b string) []string {
	lines := [][]string{history.Main.Commits}
	for _, branch := range history.Branches {
		lines = append(lines, branch.Commits)
	}
	for _, inner := range history.Lines {
		lines = append(lines, inner.Commits)
	}
	for _, line := range lines {
		if i, j := slices.Index(line, a), slices.Index(line, b); i >= 0 && j >= 0 {
			return line[min(i, j) : max(i, j)+1]
		}
	}
	return nil
}

func (a *act) hint(ctx context.Context) error {
	r, history, err := a.open(ctx)
	switch {
	case err != nil:
		return err
	case (a.Commit == "") == (len(a.Path) == 0):
		return refusal.Invalid("commit", "a hint names a commit or paths; give one of the two")
	case a.Commit != "":
		a.change.Commits, err = r.hint(ctx, "commit", a.Commit, history)
	default:
		a.change.Commits, err = r.pathHint(ctx, a.Path, history)
	}
	a.change.Summary = "suspects " + cmp.Or(a.Commit, "commits that touch "+strings.Join(a.Path, " or "))
	return err
}

func (a *act) budget(context.Context) error {
	inquiry, spec := a.inquiry, a.inquiry.Spec
	if a.MaxRuns == 0 && a.MaxTime == nil && a.Slots == 0 {
		return refusal.Invalid("max_runs", "no budget is given; give max_runs, max_time or slots")
	}
	spec.MaxRuns, spec.MaxTime, spec.Slots = cmp.Or(a.MaxRuns, spec.MaxRuns), *cmp.Or(a.MaxTime, &spec.MaxTime), cmp.Or(a.Slots, spec.Slots)
	switch err := spec.Validate(); {
	case err != nil:
		return err
	case a.MaxRuns != 0 && a.MaxRuns < inquiry.Standing.Runs:
		return refusal.Invalid("max_runs", "a budget of %d is less than the %d runs that are spent; give the runs in all, or cancel the %s", a.MaxRuns, inquiry.Standing.Runs, inquiry.Kind)
	case a.MaxTime != nil && spec.MaxTime > 0 && time.Duration(spec.MaxTime) <= inquiry.Active:
		spent := job.Duration(inquiry.Active.Truncate(time.Second) + time.Second)
		return refusal.Invalid("max_time", "a limit of %s is spent already; give the time in all, %s or more, or none", spec.MaxTime, spent)
	}
	a.change.Spec, a.change.Summary = &spec, fmt.Sprintf("set the budget to %d runs, %d at once", spec.MaxRuns, spec.Slots)
	if spec.MaxTime > 0 {
		a.change.Summary += ", within " + spec.MaxTime.String()
	} else if inquiry.Spec.MaxTime > 0 {
		a.change.Summary += ", with no time limit"
	}
	unchanged := spec.MaxRuns == inquiry.Spec.MaxRuns && spec.MaxTime == inquiry.Spec.MaxTime && spec.Slots == inquiry.Spec.Slots
	a.done = unchanged && !inquiry.Resumable()
	return nil
}

func (a *act) widen(ctx context.Context) error {
	r, before, err := a.open(ctx)
	if err != nil {
		return err
	}
	if a.Commits < 1 {
		return refusal.Invalid("commits", "commits must be 1 or more; say how much further back to look")
	}
	spec := a.inquiry.Spec
	spec.Widen = before.Start + a.Commits
	if err := spec.Validate(); err != nil {
		return err
	}
	history, commits, err := readHistory(ctx, r.mirror, spec, a.inquiry.Good, a.inquiry.Bad)
	if err != nil {
		return err
	}
	if history.Start == before.Start {
		return refusal.Conflict("the range already reaches the first commit that the repository has; if it is a shallow clone, deepen it")
	}
	if err := a.checkScripts(ctx, r.mirror, history.Main.Commits[0], before.Main.Commits[0]); err != nil {
		return err
	}
	widened := before
	widened.Main, widened.Start = history.Main, history.Start
	a.change.Spec, a.change.History = &spec, &widened
	a.change.Summary = fmt.Sprintf("let it look %d commits further back", history.Start-before.Start)
	return a.coordinator.Store.SaveCommits(ctx, spec.Repo, commits)
}
