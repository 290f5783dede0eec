package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"bisectd/internal/api"
)

const (
	// keepAliveEvery keeps proxies from closing a quiet stream, and bounds how long a revoked token holds one.
	keepAliveEvery = 15 * time.Second
	// calmFor lets a burst of changes be one event.
	calmFor = 100 * time.Millisecond
)

type eventsInput struct {
	ID int64 `query:"id" minimum:"1" doc:"Watch this bisection or comparison, and not the list"`
}

func (s *Server) eventRoutes() {
	op := operation("GET /events", "stream-events", "Follow changes as server-sent events")
	op.Description = "Each event is named `change` and says only that there is something new to read. One comes at once, so a client that reconnects misses nothing."
	op = respondsWith(op, "text/event-stream", &huma.Schema{Type: huma.TypeString, Examples: []any{"event: change\ndata: {\"id\":12}\n\n"}})
	route(s, api.Read, op, func(ctx context.Context, in *eventsInput) (*huma.StreamResponse, error) {
		if in.ID != 0 {
			if _, err := s.as(ctx).Kind(ctx, in.ID); err != nil {
				return nil, err
			}
		}
		useCases := s.as(ctx)
		return &huma.StreamResponse{Body: func(stream huma.Context) {
			r, w := humachi.Unwrap(stream)
			s.sendEvents(w, r, useCases.Changes(r.Context(), in.ID), api.Event{ID: in.ID})
		}}, nil
	})
}

func (s *Server) sendEvents(w http.ResponseWriter, r *http.Request, changes <-chan struct{}, event api.Event) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
	data, _ := json.Marshal(event) // It holds a number.
	change := fmt.Sprintf("event: change\ndata: %s\n\n", data)
	keepAlive := time.NewTicker(keepAliveEvery)
	defer keepAlive.Stop()
	for next := change; ; {
		if _, err := fmt.Fprint(w, next); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-r.Context().Done():
			return
		case <-changes:
			next = change
			time.Sleep(calmFor)
		case <-keepAlive.C:
			next = ":\n\n"
			if _, err := s.identify(r); errors.Is(err, api.ErrUnknownToken) {
				return
			}
		}
	}
}
