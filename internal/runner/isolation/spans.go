package isolation

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// span is a time during which an attempt ran.
type span struct{ from, to time.Time }

// SpanFile is the path of a list of when a job's attempts ran on this machine. By that, later ones tell the files that they made.
type SpanFile string

// Add notes an attempt that ends now. Ready is when it had its build, or zero.
// A failure is not reported: the attempt's files are then only taken for older ones.
func (f SpanFile) Add(began, ready time.Time) {
	now := time.Now()
	if ready.IsZero() {
		ready = now
	}
	// It may lie in a folder that all users share.
	if file, err := os.OpenFile(string(f), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW, 0o600); err == nil {
		_, _ = fmt.Fprintln(file, began.UnixNano(), ready.UnixNano(), now.UnixNano())
		_ = file.Close()
	}
}

// read returns when the attempts ran, with or without their builds.
func (f SpanFile) read(withBuilds bool) (spans []span) {
	listed, _ := os.ReadFile(string(f))
	for line := range strings.Lines(string(listed)) {
		var began, ready, ended int64
		if n, _ := fmt.Sscan(line, &began, &ready, &ended); n < 3 {
			continue
		}
		if !withBuilds {
			began = ready
		}
		spans = append(spans, span{time.Unix(0, began), time.Unix(0, ended)})
	}
	return spans
}
