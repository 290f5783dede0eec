// Package git reads history from a mirror that bisectd owns, and makes the
// trees and checkouts to test. It never writes to the user's repository.
package git

import "context"

// Recipe says how a tree is made from a commit. The same recipe gives the same
// tree in any process. The steps are taken in the order of the fields.
type Recipe struct {
	Commit string
	// Only, if set, is all that is kept of what Commit changes.
	Only *Selection
	// Onto holds the commits that Commit is merged onto, the innermost first.
	Onto []string
	// Reverts are each undone if the candidate contains them; a merge against
	// its first parent. One that is already undone changes nothing.
	Reverts []string
	// Spared is what the revert of its commit leaves in place.
	Spared []Selection
	// Forced lists the reverts whose lines win where they conflict.
	Forced []string
	// Patches are each applied if they can be.
	Patches []File
	// Overlays replace whatever is at their paths.
	Overlays []File
	// Scripts are added where the tree has nothing at their paths.
	Scripts []File
	// Amend, if set, has the last word.
	Amend func(context.Context, *Draft) error `json:"-"`
}

// File is a file with its path below the root of a checkout, or a named patch.
type File struct {
	Path string
	Mode Mode
	// Content is the target, for a link.
	Content []byte
}

// Mode is a kind of file, as git writes it.
type Mode string

// The modes.
const (
	Regular    Mode = "100644"
	Executable Mode = "100755"
	Link       Mode = "120000"
)

// Tree is what a recipe gave.
type Tree struct {
	Hash string
	// Unapplied holds the paths of the patches that did not apply.
	Unapplied []string
}

// ConflictError says that a merge or a revert of a recipe cannot be made.
type ConflictError struct {
	// Reason is a sentence that names the step and the first few files.
	Reason string
	// Reverting is the commit whose revert conflicts, if it is a revert, and Paths is where.
	Reverting string
	Paths     []string
}

func (e *ConflictError) Error() string { return e.Reason }
