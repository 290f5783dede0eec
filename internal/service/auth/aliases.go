package auth

import (
	"bisectd/internal/api"
)

// What the pages still take from here.
type (
	Role     = api.Role
	Identity = api.Caller
)

const (
	Read       = api.Read
	Operate    = api.Operate
	Administer = api.Administer
)

var ErrUnknown = api.ErrUnknownToken
