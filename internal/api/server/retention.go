package server

import (
	"context"
	"fmt"
	"time"

	"bisectd/internal/render"
)

const (
	expireEvery = time.Hour
	// expireBatch keeps each transaction short, though an attempt's files may be large.
	expireBatch = 100
)

// expire removes old logs, artifacts and notifications, now and then each hour. With 0 days it keeps all.
func (s *Server) expire(ctx context.Context, days int) {
	for days > 0 {
		err := s.Instance.Store.Patiently(ctx, func() error { return s.expireOnce(ctx, days) })
		if err != nil && ctx.Err() == nil {
			s.Instance.Log.Error("cannot remove old logs", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(expireEvery):
		}
	}
}

func (s *Server) expireOnce(ctx context.Context, days int) (err error) {
	age := time.Duration(days) * 24 * time.Hour
	notice := fmt.Sprintf("[bisectd removed this log and any artifacts after %s; the run's result is kept]\n", render.Count(days, "day"))
	total := 0
	for count := expireBatch; count == expireBatch; total += count {
		if count, err = s.Instance.Store.ExpireLogs(ctx, age, notice, expireBatch); err != nil {
			return err
		}
	}
	if total > 0 {
		s.Instance.Log.Info("removed old logs and artifacts", "attempts", total, "days", days)
	}
	return s.Instance.Store.ExpireNotifications(ctx, age)
}
