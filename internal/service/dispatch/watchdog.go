package dispatch

import (
	"cmp"
	"fmt"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/runner"
	"bisectd/internal/store"
)

// watchdog decides when a remote attempt is lost. It counts only the time for which
// it was watching, so an outage of bisectd or Postgres is not taken for silence.
type watchdog struct {
	patience, silence time.Duration
	// every is the longest time between two looks.
	every time.Duration

	looked, heard         time.Time
	waited, stuck, silent time.Duration
}

func newWatchdog(place job.Place) watchdog {
	v := watchdog{patience: place.Patience(), silence: time.Duration(place.SilenceTimeout)}
	v.every = min(min(v.silence, cmp.Or(v.patience, v.silence))/looksPerDeadline, slowestLook)
	v.every = max(v.every, 10*time.Millisecond)
	return v
}

func (v *watchdog) judge(hold store.Hold, status runner.Status, now time.Time) (why cause, over bool) {
	var passed time.Duration
	if !v.looked.IsZero() {
		passed = min(now.Sub(v.looked), 2*v.every)
	}
	v.looked = now
	switch {
	case hold.Heard.IsZero() && status.Stuck:
		v.waited, v.stuck = v.waited+passed, v.stuck+passed
	case hold.Heard.IsZero():
		v.waited += passed
	case hold.Heard.Equal(v.heard):
		v.silent += passed
	default:
		v.heard, v.waited, v.stuck, v.silent = hold.Heard, 0, 0, 0
	}

	because := ""
	if status.Reason != "" {
		because = ": " + status.Reason
	}
	switch {
	case status.Stage == runner.Ended || status.Stage == runner.Unknown:
		why = lost(cmp.Or(status.Reason, hold.LeaveReason, "the attempt ended without a result"))
		why.outOfMemory = status.OutOfMemory
	case status.Stage == runner.Unseen && hold.LeaveReason != "":
		why = lost(hold.LeaveReason)
	case v.silent >= v.silence:
		why = lost(fmt.Sprintf("nothing was heard of the attempt for %s%s", job.Duration(v.silence), because))
	case v.stuck >= v.silence:
		why = lost(status.Reason)
	case v.patience > 0 && v.waited >= v.patience:
		why = lost(fmt.Sprintf("the attempt did not start within %s%s", job.Duration(v.patience), because))
	}
	return why, why.reason != ""
}
