package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// folder is the absolute path of Postgres's part of the data folder. Only its
// owner may enter it.
type folder string

func folderIn(dataDir string) (folder, error) {
	if dataDir == "" {
		return "", errors.New("the private Postgres needs a data folder; give --data-dir")
	}
	path, err := filepath.Abs(filepath.Join(dataDir, "postgres"))
	return folder(path), err
}

func (f folder) data() string         { return filepath.Join(string(f), "data") }
func (f folder) draft() string        { return filepath.Join(string(f), "data.unfinished") }
func (f folder) log() string          { return filepath.Join(string(f), "server.log") }
func (f folder) passwordFile() string { return filepath.Join(string(f), "password") }
func (f folder) lifeline() string     { return filepath.Join(string(f), "lifeline") }
func (f folder) turnLock() string     { return filepath.Join(string(f), "turn.lock") }
func (f folder) usersLock() string    { return filepath.Join(string(f), "users.lock") }
func (f folder) serverLock() string   { return filepath.Join(string(f), "server.lock") }

func (f folder) create() error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return os.Chmod(string(f), 0o700)
}

// holdLifeline opens the FIFO as a writer, which keeps the server alive.
func (f folder) holdLifeline() (*os.File, error) {
	// Some ways of copying a folder turn a FIFO into an empty file.
	if info, err := os.Lstat(f.lifeline()); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		if err := os.Remove(f.lifeline()); err != nil {
			return nil, err
		}
	}
	if err := unix.Mkfifo(f.lifeline(), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, &os.PathError{Op: "mkfifo", Path: f.lifeline(), Err: err}
	}
	return os.OpenFile(f.lifeline(), os.O_RDWR, 0)
}

// major returns the major version that wrote the data, or 0 if there is none yet.
func (f folder) major() (int, error) {
	entries, err := os.ReadDir(f.data())
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	text, err := os.ReadFile(filepath.Join(f.data(), "PG_VERSION"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	major, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || major <= 0 {
		return 0, fmt.Errorf("%s holds files but no valid PG_VERSION, and was left as it is; move it away or choose another --data-dir", f.data())
	}
	return major, nil
}

// openLog opens the server's log for appending, and returns its size. A log
// past 1 MiB replaces the one before it.
func (f folder) openLog() (*os.File, int64, error) {
	var size int64
	if info, err := os.Stat(f.log()); err == nil {
		size = info.Size()
	}
	if size > 1<<20 {
		if err := os.Rename(f.log(), f.log()+".old"); err != nil {
			return nil, 0, err
		}
		size = 0
	}
	log, err := os.OpenFile(f.log(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return log, size, err
}

// spaceNeeded is room for a new database and its first write-ahead log.
const spaceNeeded = 64 << 20

// free returns the bytes that are left on the disk that holds, or will hold, the folder.
func (f folder) free() (uint64, error) {
	for path := string(f); ; path = filepath.Dir(path) {
		var disk unix.Statfs_t
		err := unix.Statfs(path, &disk)
		if !errors.Is(err, fs.ErrNotExist) {
			return disk.Bavail * uint64(disk.Bsize), err
		}
	}
}

// errFailed marks a failure of initdb or the server, whose cause is in their words.
var errFailed = errors.New("failed")

// explain adds the remedy to an error that the folder or its disk has caused.
func (f folder) explain(err error) error {
	if err == nil {
		return nil
	}
	dataDir := filepath.Dir(string(f))
	// On a full disk Postgres may be unable to log why it failed.
	free, freeErr := f.free()
	pathErr, _ := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, errFailed) && freeErr == nil && free < spaceNeeded,
		errors.Is(err, unix.ENOSPC), errors.Is(err, unix.EDQUOT):
		return f.full(err)
	case pathErr != nil && (strings.HasPrefix(pathErr.Path, dataDir) || strings.HasPrefix(dataDir, pathErr.Path)):
		return fmt.Errorf("cannot use the data folder %s: %w; give --data-dir a folder of your own on a local disk, or use --database-url", dataDir, err)
	}
	return err
}

func (f folder) full(cause error) error {
	return fmt.Errorf("the disk that holds %s is full; free %d MiB or more and run the command again, nothing is lost (%w)", filepath.Dir(string(f)), spaceNeeded>>20, cause)
}
