package executor

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"bisectd/internal/runner/attempt"
)

// reportEvery is how often the phase and the log are reported. A quicker
// attempt reports everything with its result.
const reportEvery = 500 * time.Millisecond

// progress passes an attempt's phase and log to its Reporter.
type progress struct {
	reporter attempt.Reporter
	log      log
	phase    atomic.Pointer[attempt.Phase]

	sending sync.Mutex
	entered attempt.Phase
}

func (p *progress) enter(phase attempt.Phase) { p.phase.Store(&phase) }

// current returns the phase that was entered last.
func (p *progress) current() attempt.Phase {
	if phase := p.phase.Load(); phase != nil {
		return *phase
	}
	return attempt.Checkout
}

// stream reports in the background until stop is called, which waits for a
// report under way. It calls fail if the Reporter gives an error.
func (p *progress) stream(ctx context.Context, fail func(error)) (stop func()) {
	quit := make(chan struct{})
	var streaming sync.WaitGroup
	streaming.Go(func() {
		ticker := time.NewTicker(reportEvery)
		defer ticker.Stop()
		for {
			select {
			case <-quit:
				return
			case <-ticker.C:
				if err := p.report(ctx); err != nil {
					fail(err)
					return
				}
			}
		}
	})
	return func() {
		close(quit)
		streaming.Wait()
	}
}

func (p *progress) report(ctx context.Context) error {
	if phase := p.current(); phase != p.entered {
		if err := p.reporter.Enter(ctx, phase); err != nil {
			return fmt.Errorf("report the %s phase: %w", phase, err)
		}
		p.entered = phase
	}
	return p.sendLog(ctx)
}

func (p *progress) sendLog(ctx context.Context) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	chunks := p.log.pending()
	if len(chunks) == 0 {
		return nil
	}
	if err := p.reporter.Log(ctx, chunks); err != nil {
		return fmt.Errorf("report the log: %w", err)
	}
	p.log.sent()
	return nil
}
