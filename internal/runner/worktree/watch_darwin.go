package worktree

// watch sees nothing, since macOS tells only privileged programs which files are opened.
type watch struct{}

type openedFiles struct{}

func newWatch(*Tree) *watch               { return &watch{} }
func (*watch) begin() *openedFiles        { return nil }
func (*watch) seen(*openedFiles) []string { return nil }
func (*watch) end(*openedFiles)           {}
func (*watch) close()                     {}
