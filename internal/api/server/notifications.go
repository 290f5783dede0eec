package server

import (
	"context"
	"os"

	"github.com/prometheus/client_golang/prometheus"

	"bisectd/internal/api"
	"bisectd/internal/service/notify"
)

type notificationsInput struct {
	Job string `query:"job" doc:"Only those of this job"`
	Paged
}

func (s *Server) notificationRoutes() {
	route(s, api.Read, operation("GET /notifications", "list-notifications", "List the notifications and what became of them, the newest first"),
		func(ctx context.Context, in *notificationsInput) (*reply[api.Page[api.Notification]], error) {
			return answer(s.Instance.View.Notifications(ctx, in.Job, in.paging()))
		})
}

func (s *Server) sendNotifications(ctx context.Context) {
	tries := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "bisectd_notification_tries_total", Help: "This server's tries at notifications, by the state that they left.",
	}, []string{"state"})
	s.Metrics.MustRegister(tries)
	sender := notify.Sender{Store: s.Instance.Store, Result: s.Instance.View.Result, PublicURL: s.PublicURL(), Getenv: os.Getenv, Log: s.Instance.Log, Tries: tries}
	sender.Run(ctx)
}
