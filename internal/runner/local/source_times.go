package local

import (
	"context"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"time"

	"bisectd/internal/runner/filestat"
)

// timesFile holds the times of a large checkout's tracked files as its build left them. An incremental
// build that starts from this one goes by them, wherever those files have been meanwhile.
const timesFile = "times"

type sourceTime struct {
	Name string
	Nano int64
}

func (s stored) knowsTimes() bool {
	return s.Built && filestat.Exists(filepath.Join(s.path, timesFile))
}

func (c *checkout) saveTimes(ctx context.Context) error {
	if c.site == c.lease || !isLarge(c.dir()) {
		return nil
	}
	names, err := c.launch.Mirror.Tracked(ctx, c.dir())
	if err != nil {
		return err
	}
	times := make([]sourceTime, 0, len(names))
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(c.dir(), name)); err == nil && info.Mode().IsRegular() {
			times = append(times, sourceTime{name, info.ModTime().UnixNano()})
		}
	}
	file, err := os.Create(c.join(timesFile))
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(times), file.Close())
}

// restoreTimes is for a checkout that has just been given the tree of that build.
func (c *checkout) restoreTimes(build stored) error {
	if !build.knowsTimes() {
		return nil
	}
	file, err := os.Open(filepath.Join(build.path, timesFile))
	if err != nil {
		return err
	}
	defer file.Close()
	var times []sourceTime
	err = gob.NewDecoder(file).Decode(&times)
	for _, was := range times {
		path := filepath.Join(c.dir(), was.Name)
		if info, _ := os.Lstat(path); err == nil && info != nil && info.Mode().IsRegular() && info.ModTime().UnixNano() != was.Nano {
			err = os.Chtimes(path, time.Time{}, time.Unix(0, was.Nano))
		}
	}
	return err
}
