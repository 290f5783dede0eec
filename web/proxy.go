package web

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/service"
)

// drawProxy returns the picture of the proxy's own search of the main line, or nil if it has none.
func (m moment) drawProxy(ctx context.Context, use service.Service, stage api.Stage) (*picture, error) {
	if m.Proxy.Bisection == nil {
		return nil, nil
	}
	search, err := use.Moment(ctx, *m.Proxy.Bisection, 0)
	if err != nil || len(search.Stages) == 0 {
		return nil, err
	}
	proxy := moment{search}
	main := search.Stages[proxy.mainStage()]
	main.Title = stage.Title
	drawn, err := proxy.draw(ctx, use, main, "")
	return &drawn, err
}
