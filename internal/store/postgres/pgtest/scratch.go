package pgtest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// scratch is a data folder that is removed even if this process is killed.
type scratch struct {
	path    string
	sweeper *exec.Cmd
	hold    io.Closer
}

// sweep waits for the end of its input, gives the server ten seconds to stop,
// and removes the folder.
const sweep = `read -r _
i=0
while [ -e "$1/postgres/data/postmaster.pid" ] && [ $((i += 1)) -le 100 ]; do sleep 0.1; done
rm -rf "$1"`

func newScratch() (*scratch, error) {
	// A short path needs no link to its socket, so the URL survives a restart.
	path, err := os.MkdirTemp("/tmp", "bisectd-pgtest-")
	if err != nil {
		return nil, err
	}
	s := &scratch{path: path, sweeper: exec.Command("/bin/sh", "-c", sweep, "sh", path)}
	s.sweeper.Env = []string{"PATH=/usr/bin:/bin"}
	s.sweeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if s.hold, err = s.sweeper.StdinPipe(); err == nil {
		err = s.sweeper.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return s, nil
}

func (s *scratch) remove() {
	_ = s.hold.Close()
	_ = s.sweeper.Wait()
}
