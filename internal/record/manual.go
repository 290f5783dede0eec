package record

// Awaited says that the run is checked out, and waits for a person to make it.
func (r Run) Awaited() bool { return r.State == RunQueued && r.Folder != "" }
