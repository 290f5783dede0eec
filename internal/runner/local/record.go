package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"bisectd/internal/git"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
)

// groupsFile holds an entry on each line, for as long as its processes may live.
const groupsFile = "groups"

// record is an attempt's own folder, locked while the attempt runs. It holds
// what another process needs to clean up if this one dies.
type record struct{ *lockedFolder }

// entry is a phase's processes, and where they run.
type entry struct {
	executor.Group
	Checkout string `json:"checkout"`
	Cache    string `json:"cache"`
}

// createRecord fails with fs.ErrExist for an attempt that was started before.
func createRecord(dir string) (record, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return record{}, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return record{}, err
	}
	folder, err := lockFolder(dir)
	if err != nil {
		return record{}, errors.Join(err, os.Remove(dir))
	}
	return record{folder}, nil
}

func (r record) add(e entry) error {
	f, err := os.OpenFile(r.join(groupsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(f).Encode(e), f.Close())
}

// finish notes that nothing is left to clean up.
func (r record) finish() {
	_ = os.Remove(r.join(groupsFile)) // there is none if no phase began
	r.unlock()
}

// readEntries leaves out a line that was cut short: its phase was never let run.
func readEntries(dir string) ([]entry, error) {
	text, err := os.ReadFile(filepath.Join(dir, groupsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []entry
	for line := range bytes.Lines(text) {
		if e := (entry{}); json.Unmarshal(line, &e) == nil {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// endGroups ends the processes of the attempt whose record is in dir.
func endGroups(dir string) error {
	entries, err := readEntries(dir)
	for _, e := range slices.Backward(entries) {
		err = errors.Join(err, e.End(), e.Keeper.End())
	}
	return err
}

// removeAbandoned cleans up after an attempt that this process did not start.
func (r *Runner) removeAbandoned(ctx context.Context, launch runner.Launch, dir string) error {
	folder, err := lockFolder(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, errBusy):
		return endLiveCommand(dir)
	case err != nil:
		return err
	}
	defer folder.unlock()
	entries, err := readEntries(dir)
	if err != nil {
		return err
	}
	if n := len(entries); n > 0 && entries[n-1].Phase != attempt.Build && launch.Order.Teardown != "" {
		err = errors.Join(endGroups(dir), r.tearDownAbandoned(ctx, launch, record{folder}, entries[n-1]))
	}
	if err := endGroups(dir); err != nil {
		return err
	}
	return errors.Join(err, git.RemoveCheckout(dir))
}

// endLiveCommand ends the phase that another, living process is running. That
// process then tears the attempt down and removes its record.
func endLiveCommand(dir string) error {
	entries, err := readEntries(dir)
	if n := len(entries); n > 0 && entries[n-1].Phase != attempt.Teardown {
		return endCurrent(entries)
	}
	return err
}

// endCurrent ends the phase that is under way, if one is.
func endCurrent(entries []entry) error {
	if last := entries[len(entries)-1]; !last.Background {
		return last.End()
	}
	return nil
}

// tearDownAbandoned does nothing once a later attempt has had the folders: the
// teardown could then destroy what that one has set up.
func (r *Runner) tearDownAbandoned(ctx context.Context, launch runner.Launch, record record, last entry) error {
	for _, path := range []string{last.Checkout, last.Cache} {
		folder, err := lockFolder(path)
		if errors.Is(err, errBusy) || errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		defer folder.unlock()
		if holderOf(path) != launch.Name {
			return nil
		}
	}
	place := r.place(record, last.Checkout, last.Cache)
	place.Confinement = launch.Confinement
	return executor.TearDown(ctx, launch.Order, place)
}
