package server

import "context"

// Closing ends when the server stops, and the requests that wait for something must let go.
func (s *Server) Closing() context.Context { return s.closing }
