package api

// ProxyStage stands for the search of a cheaper job, which is a bisection of its own.
const ProxyStage StageKind = "proxy"

// Proxy is what came of the cheaper job that searches first.
type Proxy struct {
	Name      string     `json:"name"`
	Bisection *int64     `json:"bisection" doc:"Its own search; null if that could not start"`
	State     ProxyState `json:"state" enum:"searching,named,confirmed,dropped" doc:"Named until the job's own runs have confirmed one of its culprits, or none"`
	Runs      int        `json:"runs" doc:"They are not among those of the bisection"`
	Named     [][]string `json:"named" doc:"The suspects of each of its culprits"`
	Dropped   string     `json:"dropped,omitempty" doc:"Why it was dropped"`
}

// ProxyState says how far a proxy has come.
type ProxyState string

// The states of a proxy.
const (
	ProxySearching ProxyState = "searching"
	ProxyNamed     ProxyState = "named"
	ProxyConfirmed ProxyState = "confirmed"
	ProxyDropped   ProxyState = "dropped"
)
