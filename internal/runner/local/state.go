package local

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"bisectd/internal/git"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
)

const (
	// stateFile exists only while a checkout's files are as it says.
	stateFile = "state"
	// layout rises when checkouts that were kept by an earlier version are unfit.
	layout = 2
)

// state is what is known of a stored checkout.
type state struct {
	Layout int `json:"layout"`
	// Recipe, without its files, gives Tree. Scripts holds a digest of each that it carried, by path.
	Recipe  git.Recipe        `json:"recipe"`
	Tree    string            `json:"tree"`
	Scripts map[string]string `json:"scripts,omitempty"`
	// Conditions are those of the runs that have been here, and empty after one that was cut off.
	Conditions string `json:"conditions,omitempty"`
	// Home names the work folder in which it is built and run, if that is not its own.
	Home string `json:"home,omitempty"`
	// Lineage stays the same while the tracked files go from tree to tree.
	Lineage string `json:"lineage"`
	// Incremental says that it may hold files of another tree's build.
	Incremental bool `json:"incremental,omitempty"`
	// Parked says that the tracked files have gone on to another tree, and the build's are in parkedDir.
	Parked bool `json:"parked,omitempty"`

	Built bool `json:"built"`
	// Began and Seconds are of the build or, where the order keeps files and has none, of the first run.
	Began   time.Time `json:"began,omitzero"`
	Seconds float64   `json:"seconds,omitempty"`
	// CopySeconds is about how long it takes to copy the files that are kept.
	CopySeconds float64  `json:"copy_seconds,omitempty"`
	BuildEnv    []string `json:"build_env,omitempty"`
	Edits       edits    `json:"edits"`
	// Made holds the untracked files and folders that the build left, sorted. They are bytes, since a name need not be text.
	Made    [][]byte `json:"made,omitempty"`
	Outside products `json:"outside"`
}

// readState returns the zero state for a folder that has none.
func readState(folder string) (s state) {
	text, _ := os.ReadFile(filepath.Join(folder, stateFile))
	if json.Unmarshal(text, &s) != nil || s.Layout != layout {
		return state{}
	}
	return s
}

// save need not be atomic: a file that was cut short does not parse.
func (s state) save(folder string) error {
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, stateFile), text, 0o600)
}

func forgetState(folder string) error {
	if err := os.Remove(filepath.Join(folder, stateFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ready says that the checkout needs no build for an order.
func (s state) ready(order attempt.Order) bool {
	return s.Layout == layout && (s.Built || order.Build == "")
}

// fromBuild says that the build made a path, a folder above it, or something in it.
func (s state) fromBuild(name []byte) bool {
	within := func(inner, folder []byte) bool {
		return bytes.HasSuffix(folder, []byte("/")) && bytes.HasPrefix(inner, folder)
	}
	at, found := slices.BinarySearchFunc(s.Made, name, bytes.Compare)
	return found || at > 0 && within(name, s.Made[at-1]) || at < len(s.Made) && within(s.Made[at], name)
}

// made returns Made as text, without the slash of a folder.
func (s state) made() (names []string) {
	for _, name := range s.Made {
		names = append(names, strings.TrimSuffix(string(name), "/"))
	}
	return names
}

// stored is a checkout's folder, with its state when it was last looked at.
type stored struct {
	path string
	state
}

// storedAs returns the checkouts whose names begin so.
func (r *Runner) storedAs(prefix string) (all []stored) {
	dir := filepath.Join(r.dir, checkoutsDir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); strings.HasPrefix(entry.Name(), prefix) {
			all = append(all, stored{path, readState(path)})
		}
	}
	return all
}

// takeStored leases a checkout, and reads its state again. That then allows for a holder that died.
func (r *Runner) takeStored(s *stored, holder string) (*lease, error) {
	l, err := r.take(s.path, holder)
	if err != nil {
		return nil, err
	}
	switch s.state = readState(s.path); {
	case !s.Parked && !filestat.Exists(l.join(contentDir)):
		s.state, err = state{}, forgetState(s.path)
	case l.interrupted && s.Layout == layout:
		s.Conditions = ""
		err = s.save(s.path)
	}
	if err != nil {
		l.unlock()
		return nil, err
	}
	return l, nil
}

// Built returns the trees that an order of this kind would not have to build.
func (r *Runner) Built(order attempt.Order) (builds []attempt.Built) {
	f := r.familyOf(order)
	for _, prefix := range slices.Compact([]string{f.clean, f.own}) {
		for _, s := range r.storedAs(prefix) {
			if s.Built && s.Outside.none() {
				builds = append(builds, attempt.Built{Commit: s.Recipe.Commit, Onto: s.Recipe.Onto, Reverts: s.Recipe.Reverts, Seconds: s.Seconds, Incremental: s.Incremental})
			}
		}
	}
	return builds
}
