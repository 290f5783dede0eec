// Package service is the one way in. An Instance is an open data folder with its database, and a
// Service is its use cases on behalf of one caller. Commands, routes and pages only translate.
package service

import (
	"context"

	"bisectd/internal/api"
	"bisectd/internal/service/inquiries"
	"bisectd/internal/service/query"
	"bisectd/internal/store"
)

// Service has a method for each use case, and refuses those that its caller's role does not allow.
type Service struct {
	// Reader holds the reads, which every role may make.
	query.Reader

	instance *Instance
	caller   api.Caller
}

var _ api.Service = Service{}

// As returns the use cases on behalf of a caller. Only an administrator sees the values of variables.
func (n *Instance) As(caller api.Caller) Service {
	return Service{Reader: n.Reader.For(caller.May(api.Administer)), instance: n, caller: caller}
}

// Session says who the caller is, and where people reach the server.
func (s Service) Session(context.Context) (api.Session, error) {
	return api.Session{Name: s.caller.Name, Role: string(s.caller.Role), PublicURL: s.instance.PublicURL}, nil
}

// actor is the caller as package inquiries takes one.
func (s Service) actor() inquiries.Caller {
	return inquiries.Caller{Name: s.caller.Name, Operator: !s.caller.May(api.Administer)}
}

// Unavailable says that an error comes from a database that is away, so that waiting may cure it.
func Unavailable(err error) bool { return store.Unavailable(err) }
