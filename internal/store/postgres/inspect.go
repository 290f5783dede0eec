package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Inspection is what Open would find in a data folder.
type Inspection struct {
	// Major is the version that wrote the data, or 0 if there is none yet.
	Major int
	// Running says whether the server answers now.
	Running bool
	// Binaries are the programs that would run. Dir is empty if there are none.
	Binaries Binaries
	// Download is the release that would be downloaded for lack of Binaries.
	Download string
	// Each problem names what is wrong and how to mend it.
	FolderProblem, BinariesProblem error
}

// Inspect looks at a data folder and at the installed programs. It starts no
// server, downloads nothing and leaves the folder as it is.
func Inspect(ctx context.Context, dataDir string) Inspection {
	var in Inspection
	f, err := folderIn(dataDir)
	if err != nil {
		return Inspection{FolderProblem: err}
	}
	if err = f.writable(); err == nil {
		in.Major, err = f.major()
	}
	if err != nil {
		in.FolderProblem = f.explain(err)
	} else if free, err := f.free(); err == nil && free < spaceNeeded {
		in.FolderProblem = fmt.Errorf("the disk that holds %s has only %d MiB left; free some space", dataDir, free>>20)
	}
	in.BinariesProblem = in.findBinaries(ctx, f)
	if s := socketIn(f.data()); in.Major != 0 && s.link() == nil {
		defer s.unlink()
		s.password, _ = f.password() // A refusal also shows that it runs.
		in.Running = s.answers(ctx)
	}
	return in
}

func (in *Inspection) findBinaries(ctx context.Context, f folder) error {
	as, err := accountFor(f.data())
	if err != nil {
		return err
	}
	found := survey(ctx, as, serverPrograms...)
	var ok bool
	if in.Binaries, ok = found.pick(in.Major); ok {
		return nil
	}
	if err := found.refuseDownload(in.Major); err != nil {
		return err
	}
	release, _ := pinnedFor(in.Major)
	in.Download = string(release)
	return nil
}

// writable reports why the folder could not be written to, or made.
func (f folder) writable() error {
	for path := string(f); ; path = filepath.Dir(path) {
		err := unix.Access(path+"/.", unix.W_OK|unix.X_OK)
		if err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return &os.PathError{Op: "write to", Path: path, Err: err}
		}
	}
}
