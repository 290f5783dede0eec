package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"bisectd/internal/api"
	"bisectd/internal/plain"
)

// Members writes a row for each member of some pools.
func (s Screen) Members(pools ...api.Pool) {
	var rows [][]string
	for _, pool := range pools {
		for _, m := range pool.Members {
			state := m.State
			if m.Then != "" {
				state += ", then " + m.Then
			}
			rows = append(rows, []string{pool.Name, m.Name, state, humanize.Time(m.Since), fmt.Sprint(m.Results), fmt.Sprint(m.Faults), plain.Line(aboutMember(m))})
		}
	}
	s.Table([]string{"POOL", "MEMBER", "STATE", "SINCE", "RESULTS", "FAULTS", "ABOUT"}, rows)
}

func aboutMember(m api.Member) string {
	var parts []string
	if lease := m.Lease; lease != nil {
		parts = append(parts, fmt.Sprintf("run %d of %s at %s (%s)", lease.Run, cmp.Or(lease.Job, fmt.Sprint("ID ", lease.Inquiry)), plain.Short(lease.Commit), lease.Phase))
	}
	if m.By != "" {
		parts = append(parts, "by "+m.By)
	}
	if m.Until != nil {
		parts = append(parts, "ends "+humanize.Time(*m.Until))
	}
	if why := cmp.Or(m.Reason, m.LastFault); why != "" {
		parts = append(parts, why)
	}
	if m.FailedRun != 0 {
		parts = append(parts, fmt.Sprint("see run ", m.FailedRun))
	}
	return strings.Join(parts, "; ")
}

// Queue writes the runs that wait for a pool, the next first.
func (s Screen) Queue(pool api.Pool) {
	rows := make([][]string, len(pool.Queue))
	for i, q := range pool.Queue {
		rows[i] = []string{fmt.Sprint(q.Run), fmt.Sprint(q.Kind, " ", q.Inquiry), q.Job, plain.Short(q.Commit), fmt.Sprint(q.Priority), humanize.Time(q.Since)}
	}
	s.Table([]string{"WAITING RUN", "OF", "JOB", "COMMIT", "PRIORITY", "SINCE"}, rows)
	if more := pool.Queued - len(rows); more > 0 {
		s.line("and %d more", more)
	}
}
