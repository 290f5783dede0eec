package executor

import (
	"fmt"
	"slices"
	"syscall"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/keeper"
)

// Group is the processes of one phase: its session, which also holds the process
// groups that tools such as timeout make. A daemon that starts a session of its
// own has left it, and is its keeper's to end. A Group can be saved, for another bisectd to end.
type Group struct {
	Phase attempt.Phase `json:"phase"`
	// Sessions holds the phase's own, and the one that its first process may start.
	Sessions []int `json:"sessions"`
	// Births tells each process that was seen in the group from a later one with its id.
	Births map[int]string `json:"births"`
	// Mark is a variable that the processes inherit.
	Mark string `json:"mark"`
	// Keeper watches over these processes and the daemons that they start.
	Keeper keeper.Trace `json:"keeper,omitzero"`
	// Background says that the phase is over, and these are what it left running.
	Background bool `json:"background,omitempty"`
}

// End ends the group's processes. Ids are used again, so it leaves a session
// alone unless a process in it is provably the attempt's own.
func (g Group) End() error {
	g.Sessions = slices.DeleteFunc(slices.Clone(g.Sessions), func(session int) bool {
		return !slices.ContainsFunc(keeper.InSessions(session), g.owns)
	})
	return g.end()
}

// Signal sends one to the processes of a phase that is under way, and says whether it has any.
func (g Group) Signal(signal syscall.Signal) bool {
	pids := keeper.InSessions(g.Sessions...)
	keeper.SignalAll(pids, signal)
	return len(pids) > 0
}

func (g Group) owns(pid int) bool {
	if birth := g.Births[pid]; birth != "" && birth == keeper.Born(pid) {
		return true
	}
	return keeper.Inherited(pid, g.Mark)
}

// survivors returns the group as it is just after its phase. Their births are
// noted because servers often overwrite their environment with a title.
func (g Group) survivors() Group {
	g.Background, g.Births = true, map[int]string{}
	for _, pid := range keeper.InSessions(g.Sessions...) {
		g.Births[pid] = keeper.Born(pid)
	}
	return g
}

func (g Group) end() error {
	if err := keeper.End(func() []int { return keeper.InSessions(g.Sessions...) }); err != nil {
		return fmt.Errorf("end the %s: %w", g.Phase, err)
	}
	return nil
}
