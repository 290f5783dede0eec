package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/keeper"
	"bisectd/internal/runner/leftover"
)

const (
	// spansFile lists, for a job, when each of its attempts began, had its build and ended.
	spansFile = "spans"
	// standInsDir holds, in an attempt's record, the stand-ins for the folders in which it has something hidden.
	standInsDir = "stand-ins"
)

// noteSpan records when an attempt ran, by which later ones tell the files that it made.
func (c *checkout) noteSpan() {
	now := time.Now()
	if c.ready.IsZero() {
		c.ready = now
	}
	// Without it, its files are only taken for older ones.
	_ = appendTo(filepath.Join(c.sharing.jobFolder(), spansFile), fmt.Appendln(nil, c.buildStart.UnixNano(), c.ready.UnixNano(), now.UnixNano()))
}

// spans returns when the job's attempts ran, with or without their builds.
func (c *checkout) spans(withBuilds bool) (spans []leftover.Span) {
	listed, _ := os.ReadFile(filepath.Join(c.sharing.jobFolder(), spansFile))
	for line := range strings.Lines(string(listed)) {
		var began, ready, ended int64
		if n, _ := fmt.Sscan(line, &began, &ready, &ended); n < 3 {
			continue
		}
		if !withBuilds {
			began = ready
		}
		spans = append(spans, leftover.Span{From: time.Unix(0, began), To: time.Unix(0, ended)})
	}
	return spans
}

// isolate carries out the order's Isolation at a place.
func (c *checkout) isolate(place *executor.Place) error {
	asked := c.launch.Order.Isolation
	if asked == nil {
		return nil
	}
	var isolated attempt.Isolated
	var trace *leftover.Trace
	root := filepath.Join(place.Scratch, standInsDir)
	place.Isolation = &executor.Isolation{Builds: asked.Build}
	switch {
	case asked.Trace:
		trace = leftover.NewTrace(c.runner.dir, c.sharing.env, c.spans(asked.Build || c.launch.Order.Build == ""))
		place.Isolation.OnPath = trace.Note
	case c.runner.canMount():
		place.Isolation.Absent, place.Isolation.StandIns = asked.Hide, root
	case place.Confinement != nil: // It could write to no stand-in.
		isolated.ByVariables = true
	default:
		variables, err := leftover.StandInVariables(root, asked.Hide, c.sharing.env)
		if err != nil {
			return err
		}
		isolated.ByVariables, place.Isolation.Env = true, variables
	}
	if asked.Build {
		place.OnBuilt = nil
	}
	inspect := place.OnRan
	place.OnRan = func(result *attempt.Result) error {
		if isolated.Remade = leftover.Remade(root, asked.Hide); trace != nil {
			isolated.Used = trace.Leftovers()
		}
		result.Isolated = &isolated
		return inspect(result)
	}
	return nil
}

// tryMounting says whether this system lets a run have mounts of its own.
func tryMounting() bool {
	k, err := keeper.Start(keeper.Options{Absent: []string{"/no/such/file"}})
	if err == nil {
		k.Leave()
	}
	return err == nil
}
