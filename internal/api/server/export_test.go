package server

import (
	"github.com/danielgtaylor/huma/v2"
)

func (s *Server) Document() *huma.OpenAPI { return s.api.OpenAPI() }

// AddStreams counts streams as open, to reach the limit without a thousand connections.
func (s *Server) AddStreams(count int64) int64 { return s.streams.Add(count) }
