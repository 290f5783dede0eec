package server

import (
	"context"

	"bisectd/internal/api"
)

type notificationsInput struct {
	Job string `query:"job" doc:"Only those of this job"`
	Paged
}

func (s *Server) notificationRoutes() {
	route(s, api.Read, operation("GET /notifications", "list-notifications", "List the notifications and what became of them, the newest first"),
		func(ctx context.Context, in *notificationsInput) (*reply[api.Page[api.Notification]], error) {
			return answer(s.as(ctx).Notifications(ctx, in.Job, in.paging()))
		})
}
