package attempt

// Watch asks which of the paths that differ between two ends an attempt at one of them opens.
type Watch struct {
	// Against is the other end.
	Against string `json:"against"`
	// Paths holds files, and folders that gained or lost one. Partial says that they are a sample.
	Paths   []string `json:"paths"`
	Partial bool     `json:"partial,omitempty"`
}

// Watched answers a Watch. A path is in neither list if the checkout lacks it, or if it is not known.
type Watched struct {
	Against  string   `json:"against"`
	Opened   []string `json:"opened,omitempty"`
	Unopened []string `json:"unopened,omitempty"`
	// Complete says that every file which differs is in one of the lists, if the checkout has it.
	Complete bool `json:"complete,omitempty"`
}

// InCache is the Path of all that is made once in BISECTD_CACHE, whether or not it was there.
const InCache = "$BISECTD_CACHE"

// MadeOnce is a path outside the checkout that the commands make only where it is missing.
type MadeOnce struct {
	Path string `json:"path"`
	// Sources holds the files, folders and globs of the checkout that it is made from.
	Sources []string `json:"sources"`
}
