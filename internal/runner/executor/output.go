package executor

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"bisectd/internal/runner/attempt"
)

// maxPipe is the most that a pipe holds, unless an administrator allows more.
const maxPipe = 1 << 20

// output reads one stream of one phase. It goes on after the phase has ended,
// for as long as a background process writes to it.
type output struct {
	phase  attempt.Phase
	stream attempt.Stream
	log    *log
	pipe   *os.File
	// ended is closed once every writer has closed the pipe, or close has.
	ended    chan struct{}
	caughtUp chan struct{}

	mu      sync.Mutex
	masker  masker
	matcher matcher
	// tap, if set, receives the text as it was written.
	tap io.Writer
}

// open starts to read, and returns the end for a process to write to.
func (o *output) open() (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.pipe, o.ended, o.caughtUp = r, make(chan struct{}), make(chan struct{})
	go o.read()
	return w, nil
}

func (o *output) read() {
	defer close(o.ended)
	buf := make([]byte, 32<<10)
	for {
		n, err := o.pipe.Read(buf)
		o.take(buf[:n])
		if errors.Is(err, os.ErrDeadlineExceeded) {
			_ = o.pipe.SetReadDeadline(time.Time{}) // it was just set, so it can be
			o.drain(buf)
			o.caughtUp <- struct{}{}
		} else if err != nil {
			o.mu.Lock()
			defer o.mu.Unlock()
			o.show(o.masker.rest())
			return
		}
	}
}

// drain takes what the pipe holds now, without waiting for more.
func (o *output) drain(buf []byte) {
	conn, err := o.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = conn.Control(func(fd uintptr) { // a closed pipe holds nothing
		for taken := 0; taken < maxPipe; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			o.take(buf[:n])
			taken += n
		}
	})
}

func (o *output) take(text []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.tap != nil {
		_, _ = o.tap.Write(text) // taps are in memory, and report their own limits
	}
	o.show(o.masker.next(text))
}

// show searches and logs masked text. An operator chooses patterns and learns
// whether they matched, so on unmasked text they could spell out a secret.
func (o *output) show(masked []byte) {
	o.matcher.write(masked)
	o.log.write(o.phase, o.stream, masked)
}

// catchUp returns once all that was written so far has been taken and searched.
// The tap receives nothing afterwards.
func (o *output) catchUp() {
	_ = o.pipe.SetReadDeadline(time.Now()) // interrupts read; pipes support deadlines
	select {
	case <-o.caughtUp:
	case <-o.ended:
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tap = nil
	ending := o.masker // A copy, since the stream may go on.
	o.matcher.flush(ending.rest())
}

func (o *output) close() {
	o.catchUp()
	_ = o.pipe.Close() // only read from
	<-o.ended
}
