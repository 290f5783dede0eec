package attempt

// Built is a build that a runner has in store.
type Built struct {
	// Commit, Onto and Reverts are those of its recipe.
	Commit        string
	Onto, Reverts []string
	// Seconds is how long it took.
	Seconds     float64
	Incremental bool
}
