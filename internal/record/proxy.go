package record

// Proxy is what a bisection has of the cheaper job that searches first.
type Proxy struct {
	// ID is that of the proxy's own bisection, or 0 if it could not start.
	ID   int64 `json:"id,omitempty"`
	Runs int   `json:"runs,omitempty"`
	// Named holds the suspects of each of its culprits, and Merges those that brought them in.
	Named  [][]string `json:"named,omitempty"`
	Merges []string   `json:"merges,omitempty"`
	// Dropped says why it named none.
	Dropped string `json:"dropped,omitempty"`
}

// Searching says that there is a proxy, and that it has not answered. Its first answer is final.
func (p *Proxy) Searching() bool { return p != nil && p.Named == nil && p.Dropped == "" }
