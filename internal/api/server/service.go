package server

import (
	"context"
	"sync"
	"time"

	"bisectd/internal/service"
)

// Service says how a server works besides answering requests.
type Service struct {
	Work service.Work
	// Drain is how long attempts on this machine may go on once the server is told to stop.
	Drain time.Duration
	// KeepDays is how long logs and artifacts are kept; 0 is for good.
	KeepDays int
}

// loops lists what every server does in the background. Each returns when its
// context ends, and is safe to run on several servers at once.
func (s *Server) loops(service Service) []func(context.Context) {
	return []func(context.Context){
		s.sendNotifications,
		s.watcher().Run,
		func(ctx context.Context) { s.expire(ctx, service.KeepDays) },
	}
}

// Run is the whole service: it answers requests, works on the served
// inquiries and runs the background loops. When ctx ends it drains, and the
// API answers until the last attempt on this machine has ended.
func (s *Server) Run(ctx context.Context, service Service) error {
	lasting, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	crew, err := s.Instance.Serve(lasting, service.Work)
	if err != nil {
		return err
	}
	var background sync.WaitGroup
	for _, loop := range s.loops(service) {
		background.Go(func() { loop(lasting) })
	}
	background.Go(func() {
		defer stop()
		err = s.Serve(lasting)
	})
	select {
	case <-ctx.Done():
	case <-lasting.Done():
	}

	s.Drain()
	s.Instance.Log.Info("draining: no new attempt starts here, and those under way may finish", "within", service.Drain)
	draining, cancel := context.WithTimeout(lasting, service.Drain)
	defer cancel()
	crew.Drain(draining)
	crew.Stop()
	stop()
	background.Wait()
	return err
}
