package keeper

// Use is a set of things that a program does with a path.
type Use uint8

// The uses.
const (
	// Looks asks whether it exists, or for its size and times.
	Looks Use = 1 << iota
	// Reads opens it to read or run it.
	Reads
	// Writes opens it to change it.
	Writes
	// Replaces empties it, removes it or renames a file to or from it.
	Replaces
)
