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

// Isolation asks an attempt which files of other runs it uses outside its checkout, or keeps it from them.
type Isolation struct {
	// Trace asks for Isolated.Used.
	Trace bool `json:"trace,omitempty"`
	// Hide holds the files and folders that seem absent. What the attempt makes in their place ends with it.
	Hide []string `json:"hide,omitempty"`
	// Clean asks for a checkout, a build and a cache that only runs isolated alike have used.
	Clean bool `json:"clean,omitempty"`
	// Build, with Clean, has the build traced or isolated too. It is then not kept.
	Build bool `json:"build,omitempty"`
	// Counts says that the run is evidence, and not only a check.
	Counts bool `json:"counts,omitempty"`
}

// Isolated answers an Isolation.
type Isolated struct {
	Used []Leftover `json:"used,omitempty"`
	// Remade holds the hidden paths that the attempt made anew.
	Remade []string `json:"remade,omitempty"`
	// ByVariables says that they were hidden only from what finds them by HOME, TMPDIR and the like.
	ByVariables bool `json:"by_variables,omitempty"`
}

// Leftover is a file or folder outside the checkout that a run used, and that another may have left.
type Leftover struct {
	Path string `json:"path"`
	Sign Sign   `json:"sign"`
	// InBuild says that the build used it.
	InBuild bool `json:"in_build,omitempty"`
}

// Sign is why a file is taken for a leftover.
type Sign string

// The signs, the strongest first.
const (
	// MadeByRun marks what an earlier run of the job made, and this one left as it was.
	MadeByRun Sign = "made"
	// WrittenByRuns marks what runs both read and write.
	WrittenByRuns Sign = "written"
	// AmongTemporaries marks a file in a folder for caches or temporary files, which may well be an input or another program's.
	AmongTemporaries Sign = "temporary"
	// Beside marks one that is only replaced, in the folder of another leftover.
	Beside Sign = "beside"
)
