package service

import (
	"cmp"
	"context"
	"os"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"bisectd/internal/service/notify"
)

// Daemon says how a server works besides answering requests.
type Daemon struct {
	Work Work
	// Drain is how long attempts on this machine may go on once the server is told to stop.
	Drain time.Duration
	// KeepDays is how long logs and artifacts are kept; 0 is for good.
	KeepDays int
}

// loops lists what every server does in the background. Each returns when its
// context ends, and is safe to run on several servers at once.
func (n *Instance) loops(daemon Daemon) []func(context.Context) {
	return []func(context.Context){
		n.sendNotifications,
		n.poster().Run,
		n.Series.Run,
		func(ctx context.Context) { n.expireHourly(ctx, daemon.KeepDays) },
	}
}

// Run works on the served inquiries and runs the background loops, while answer answers requests.
// When ctx ends it drains, and lets answer go on until the last attempt on this machine has ended.
func (n *Instance) Run(ctx context.Context, daemon Daemon, answer func(context.Context) error) error {
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	workers, err := n.Serve(lasting, daemon.Work)
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	for _, loop := range n.loops(daemon) {
		background.Go(func() { loop(lasting) })
	}
	background.Go(func() {
		defer stop()
		err = answer(lasting)
	})
	select {
	case <-ctx.Done():
	case <-lasting.Done():
	}

	n.draining.Store(true)
	n.Log.Info("draining: no new attempt starts here, and those under way may finish", "within", daemon.Drain)
	draining, cancel := context.WithTimeout(lasting, daemon.Drain)
	defer cancel()
	workers.Drain(draining)
	workers.Stop()
	stop()
	background.Wait()
	return err
}

// Draining says that the instance starts no further attempt, and will stop.
func (n *Instance) Draining() bool { return n.draining.Load() }

// Ping fails while the database does not answer, or takes no writes.
func (n *Instance) Ping(ctx context.Context) error {
	return cmp.Or(n.Store.Ping(ctx), n.Store.Outage())
}

func (n *Instance) sendNotifications(ctx context.Context) {
	tries := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "bisectd_notification_tries_total", Help: "This server's tries at notifications, by the state that they left.",
	}, []string{"state"})
	n.Metrics.MustRegister(tries)
	notify.Sender{Store: n.Store, Result: n.Reader.Result, PublicURL: n.PublicURL, Getenv: os.Getenv, Log: n.Log, Tries: tries}.Run(ctx)
}
