package inquiries

import (
	"cmp"
	"maps"
	"sync"
	"time"

	"bisectd/internal/bisect/stages"
	"bisectd/internal/git"
	"bisectd/internal/record"
)

// keptFor is how long a bisection stays in the cache unused. Beside a run that takes longer,
// reading and deciding everything again costs nothing.
const keptFor = time.Minute

// cache keeps what is slow to work out again after every run of an inquiry.
// It is a cache, and changes no decision.
type cache struct {
	sync.Mutex
	byID map[int64]*cached
}

type cached struct {
	history  record.History
	revision int
	memo     stages.Memo
	reported reported
	// difference is that of the ends, at a revision of the history.
	difference   *git.Difference
	differenceAt int
	used         time.Time
}

// take hands out what is kept of a bisection, for one decision at a time.
func (h *cache) take(id int64) *cached {
	h.Lock()
	defer h.Unlock()
	defer delete(h.byID, id)
	return cmp.Or(h.byID[id], &cached{})
}

func (h *cache) keep(id int64, kept *cached) {
	h.Lock()
	defer h.Unlock()
	if h.byID == nil {
		h.byID = map[int64]*cached{}
	}
	kept.used = time.Now()
	h.byID[id] = new(*kept)
}

func (h *cache) forgetIdle() {
	h.Lock()
	defer h.Unlock()
	maps.DeleteFunc(h.byID, func(_ int64, kept *cached) bool { return time.Since(kept.used) > keptFor })
}
