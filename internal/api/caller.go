package api

import (
	"errors"
	"slices"

	"bisectd/internal/refusal"
)

// Role says what a caller may do. Each role may do all that the one before it may.
type Role string

// The roles.
const (
	Read       Role = "read"
	Operate    Role = "operate"
	Administer Role = "administer"
)

// Roles lists the roles, the lowest first.
var Roles = []Role{Read, Operate, Administer}

// ErrUnknownToken refuses a token that was never made, or was revoked.
var ErrUnknownToken = errors.New("the token is unknown or revoked; an administrator makes one with `bisectd token create`")

// Caller is who asks: whom a token stands for, or the user of a command without a server.
type Caller struct {
	Name string
	Role Role
}

// May says that the caller has this role, or a higher one.
func (c Caller) May(role Role) bool {
	return slices.Index(Roles, c.Role) >= max(0, slices.Index(Roles, role))
}

// Require refuses a caller who lacks a role.
func (c Caller) Require(role Role) error {
	if c.May(role) {
		return nil
	}
	return refusal.Forbidden("", "this needs the role %s, and the token %q has the role %s; ask an administrator", role, c.Name, c.Role)
}
