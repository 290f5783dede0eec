package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render/terminal"
)

const (
	// redrawEvery keeps the panel's clocks going, and bounds the wait after a missed signal.
	redrawEvery = time.Second
	// calmFor lets a burst of changes be drawn once.
	calmFor = 50 * time.Millisecond
)

// The exit statuses of the states that are neither success nor an error.
var stateStatus = map[string]exitStatus{
	"found": 0, "no_regression": 3, "inconclusive": 4,
	"better": 0, "same": 3, "worse": 5,
}

// exitUnread ends an inquiry whose progress nobody reads any more, as SIGPIPE would.
const exitUnread = exitStatus(128 + syscall.SIGPIPE)

// follower shows an inquiry's progress on standard error.
type follower struct {
	backend  backend
	id       int64
	progress terminal.Progress
	// cursor precedes every run that is still to be shown.
	cursor  string
	settled map[int64]bool
	result  api.Result
	// brief leaves out all that came before it began.
	brief      bool
	shownProxy bool
}

func newFollower(b backend, id int64) *follower {
	return &follower{backend: b, id: id, progress: terminal.Progress{Screen: terminal.On(os.Stderr)}, settled: map[int64]bool{}}
}

// follow shows an inquiry until it ends or is far enough, and returns its result.
func (f *follower) follow(ctx context.Context, farEnough func(api.Inquiry) bool) (api.Result, error) {
	b, id := f.backend, f.id
	defer f.progress.Close()
	// A closed pipe must not end this process before the teardowns have run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	watching, unwatch := context.WithCancel(ctx)
	defer unwatch()
	changes, began := b.Changes(watching, id), time.Now()
	var away time.Time
	for ctx.Err() == nil {
		if err := f.followProxy(ctx); err != nil {
			return f.result, err
		}
		err := f.refresh(ctx)
		switch {
		case err == nil && (f.result.Inquiry().Ended() || farEnough(f.result.Inquiry())):
			return f.result, nil
		case err == nil || ctx.Err() != nil:
			away = time.Time{}
		case errors.Is(err, exitUnread) || !b.Passing(err):
			return f.result, err
		case away.IsZero():
			away = time.Now()
			f.progress.Say("waiting: " + strings.Join(strings.Fields(err.Error()), " "))
		// An inquiry that has run for long waits as long, since a result in hand may have cost hours.
		case time.Since(away) > max(b.Patience(), away.Sub(began)):
			return f.result, fmt.Errorf("gave up waiting: %w; %s", err, b.Afterwards(id))
		}
		calm := time.After(calmFor)
		select {
		case <-ctx.Done():
		case <-changes:
			<-calm
		case <-time.After(redrawEvery):
		}
	}
	return f.result, fmt.Errorf("interrupted; %s", b.Afterwards(id))
}

func (f *follower) refresh(ctx context.Context) error {
	// The runs come first, so that the result knows their unit and their stage.
	runs, err := allRuns(ctx, f.backend, f.id, f.cursor)
	if err != nil {
		return err
	}
	result, err := f.backend.Result(ctx, f.id)
	if err == nil && result.Inquiry().Ended() {
		runs, err = allRuns(ctx, f.backend, f.id, f.cursor)
	}
	if err != nil {
		return err
	}
	var finished []api.Run
	contiguous := true
	for _, run := range runs {
		if run.Outcome != "" && !run.Reused && !f.settled[run.ID] {
			finished, f.settled[run.ID] = append(finished, run), true
		}
		if contiguous = contiguous && (run.Settled() || run.Reused); contiguous {
			f.cursor = fmt.Sprint(run.ID)
		}
	}
	if f.result = result; f.brief {
		f.brief, finished = false, nil
		f.progress.Skip(result)
	}
	// A log that cannot be written for any other cause is no reason to stop.
	if errors.Is(f.progress.Show(result, finished, time.Now()), syscall.EPIPE) {
		return exitUnread
	}
	return nil
}

// conclude prints a result that has ended, and returns its exit status.
func conclude(cmd *cobra.Command, result api.Result, asJSON bool) error {
	inquiry := result.Inquiry()
	summary := terminal.On(os.Stdout)
	if asJSON {
		summary = terminal.On(os.Stderr)
		if err := printJSON(cmd, result.Document()); err != nil && !errors.Is(err, syscall.EPIPE) {
			return err
		}
	}
	if inquiry.Error != "" {
		failure := terminal.On(os.Stderr)
		fmt.Fprintln(failure.Out, "bisectd:", plain.Text(inquiry.Error))
		failure.Next(result)
		return exitError
	}
	fmt.Fprintln(os.Stderr)
	summary.Summary(result)
	summary.Next(result)
	return statusOf(inquiry)
}

// statusOf returns the exit status of an inquiry that has ended.
func statusOf(inquiry api.Inquiry) exitStatus {
	status, concluded := stateStatus[inquiry.State]
	if !concluded {
		return exitError
	}
	return status
}

// post tells the forge of a result whose job asks for that, and returns the result with what
// became of it. The answer stands whatever the forge does, so a fault here is only said.
func post(ctx context.Context, cmd *cobra.Command, b backend, result api.Result) api.Result {
	inquiry := result.Inquiry()
	if inquiry.Spec.PostToken == "" || inquiry.Served {
		return result
	}
	err := b.Post(ctx, inquiry.ID)
	posted, unread := b.Result(ctx, inquiry.ID)
	if err = cmp.Or(err, unread); err != nil {
		cmd.PrintErrln("bisectd: cannot post the answer:", plain.Line(err.Error()))
		return result
	}
	return posted
}
