package service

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

// expireHourly calls Expire now and then each hour. With 0 days it keeps all.
func (n *Instance) expireHourly(ctx context.Context, days int) {
	for days > 0 {
		err := n.Store.Patiently(ctx, func() error { return n.Expire(ctx, days) })
		if err != nil && ctx.Err() == nil {
			n.Log.Error("cannot remove old logs", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(expireEvery):
		}
	}
}

// Expire removes the logs, artifacts and notifications that are older than some days.
func (n *Instance) Expire(ctx context.Context, days int) (err error) {
	age := time.Duration(days) * 24 * time.Hour
	notice := fmt.Sprintf("[bisectd removed this log and any artifacts after %s; the run's result is kept]\n", render.Count(days, "day"))
	total := 0
	for count := expireBatch; count == expireBatch; total += count {
		if count, err = n.Store.ExpireLogs(ctx, age, notice, expireBatch); err != nil {
			return err
		}
	}
	if total > 0 {
		n.Log.Info("removed old logs and artifacts", "attempts", total, "days", days)
	}
	return n.Store.ExpireNotifications(ctx, age)
}
