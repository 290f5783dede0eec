package postgres

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// account is whom Postgres runs as: the caller, unless that is root, which
// Postgres refuses.
type account struct {
	other *syscall.Credential // nil for the caller
}

// privateGroup is a group that no system hands out. Running in it keeps the
// account's other processes from reaching the data through /proc or ptrace.
const privateGroup = 65531

var errCannotSwitch = errors.New("root may not run Postgres, and this container does not let it become another user; run as an ordinary user, or use --database-url")

// accountFor returns the account for the data in dir, which need not exist.
func accountFor(dir string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	if info, err := os.Stat(dir); err == nil && owner(info).Uid != 0 {
		return account{&syscall.Credential{Uid: owner(info).Uid, Gid: owner(info).Gid}}, nil
	}
	if uid, ok := spareUser(); ok {
		return account{&syscall.Credential{Uid: uint32(uid), Gid: privateGroup}}, nil
	}
	return account{}, errors.New(`root may not run Postgres, and there is no user "postgres" or "nobody" to do it; add one, or use --database-url`)
}

// spareUser returns the ID of a user who has a name and is not root.
func spareUser() (uid int, ok bool) {
	for _, name := range []string{"postgres", "nobody"} {
		if found, err := user.Lookup(name); err == nil {
			if uid, err := strconv.Atoi(found.Uid); err == nil {
				return uid, true
			}
		}
	}
	return 0, false
}

// claim makes dir the account's own and private, as Postgres demands. A copy
// of a data folder may be neither.
func (a account) claim(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if a.other != nil && owner(info).Uid != a.other.Uid {
		// The folder itself comes last, so that an interrupted walk is repeated.
		err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
			if err != nil || name == "." {
				return err
			}
			return os.Lchown(filepath.Join(dir, name), int(a.other.Uid), int(a.other.Gid))
		})
		if err == nil {
			err = os.Chown(dir, int(a.other.Uid), int(a.other.Gid))
		}
		if err != nil {
			return err
		}
	}
	return os.Chmod(dir, 0o700)
}

// command returns a command that runs as the account, out of reach of the
// terminal's signals and of the caller's PG variables and secrets.
func (a account) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	if libraries, ok := os.LookupEnv("LD_LIBRARY_PATH"); ok {
		cmd.Env = append(cmd.Env, "LD_LIBRARY_PATH="+libraries)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: a.other}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// admit sets the command's PGDATA to an open folder. Another account may not
// pass the folder's parents, so on Linux it comes in by the open file instead.
func (a account) admit(cmd *exec.Cmd, dir *os.File) {
	path := dir.Name()
	if a.other != nil && runtime.GOOS == "linux" {
		path = "/proc/self/fd/" + strconv.Itoa(3+len(cmd.ExtraFiles))
		cmd.ExtraFiles = append(cmd.ExtraFiles, dir)
	}
	cmd.Env = append(cmd.Env, "PGDATA="+path)
}
