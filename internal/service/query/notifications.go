package query

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/record"
)

// Notifications lists those of a job, or of all, the newest first.
func (v Reader) Notifications(ctx context.Context, job string, paging api.Paging) (page api.Page[api.Notification], err error) {
	before, limit, err := position(paging)
	if err != nil {
		return page, err
	}
	stored, err := v.db.Notifications(ctx, job, before, limit+1)
	stored, page.Next = cut(stored, limit, func(n record.Notification) int64 { return n.ID })
	page.Items = convert(stored, func(n record.Notification) api.Notification {
		shown := api.Notification{
			ID: n.Name, Event: n.News.Event, Job: optional(n.News.Job), Inquiry: optional(n.News.Inquiry), Hook: n.Hook.Shown(),
			State: string(n.State), Tries: n.Tries, Error: n.Error, CreatedAt: n.CreatedAt,
		}
		if n.State == record.Pending {
			shown.NextTryAt = &n.DueAt
		}
		return shown
	})
	return page, err
}
