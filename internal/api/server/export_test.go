package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"
)

func (s *Server) Document() *huma.OpenAPI { return s.api.OpenAPI() }

func (s *Server) ExpireOnce(ctx context.Context, days int) error { return s.expireOnce(ctx, days) }

// AddStreams counts streams as open, to reach the limit without a thousand connections.
func (s *Server) AddStreams(count int64) int64 { return s.streams.Add(count) }
