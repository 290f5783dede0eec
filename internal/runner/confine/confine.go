// Package confine shuts a server's local runs out of what the server keeps, by
// the best means that the system has.
//
// A mount namespace covers the files and sockets, and leaves all else as it is.
// Landlock keeps a run from the environment and memory of other processes, and
// from ports. Where namespaces are forbidden, as in most containers, Landlock
// also guards the files.
package confine

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/keeper"
)

// Private is what runs must not reach, besides the environment of other processes.
type Private struct {
	// Paths holds files and folders.
	Paths []string
	// Sockets and Ports are where a database lets anyone in. A socket may lie in one of the paths.
	Sockets []string
	Ports   []uint16
}

// means is what a system has to confine with.
type means struct {
	mounts bool
	// landlock is the version of its interface, and 0 if it is of no use.
	landlock int
}

// Policy confines runs as far as the system allows.
type Policy struct {
	private Private
	means
}

// New finds out what the system allows, by trying it.
func New(private Private) *Policy {
	p := &Policy{private: Private{Paths: resolveAll(private.Paths), Sockets: resolveAll(private.Sockets), Ports: private.Ports}}
	landlock := landlockVersion()
	for _, p.means = range []means{{true, landlock}, {true, 0}, {false, landlock}} {
		if p.try() == nil {
			return p
		}
	}
	p.means = means{}
	return p
}

// Hiding returns the policy with further private files, named as for ssh. What is no file is left out.
func (p *Policy) Hiding(files []string) *Policy {
	wider := *p
	for _, file := range files {
		if rest, atHome := strings.CutPrefix(file, "~/"); atHome {
			if account, err := user.Current(); err == nil { // ssh does not go by HOME.
				file = filepath.Join(account.HomeDir, rest)
			}
		}
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			wider.private.Paths = append(slices.Clip(wider.private.Paths), resolve(file))
		}
	}
	return &wider
}

// try confines a keeper. Its paths are ones that are always there, since the data folder may not be yet.
func (m means) try() error {
	trial := Policy{private: Private{Paths: []string{"/usr"}}, means: m}
	prepared, err := trial.Prepare(nil, "/usr/bin")
	if err != nil || prepared.Confinement == nil {
		return cmp.Or(err, errors.ErrUnsupported)
	}
	defer prepared.Release()
	k, err := keeper.Start(keeper.Options{Confinement: prepared.Confinement})
	if err == nil {
		k.Leave()
	}
	return err
}

// Means names what confines runs.
func (p *Policy) Means() string {
	switch {
	case p.mounts && p.landlock > 0:
		return "a mount namespace and Landlock"
	case p.mounts:
		return "a mount namespace"
	case p.landlock > 0:
		return "Landlock"
	}
	return "nothing"
}

// Gaps says what runs can still reach, each with its remedy.
func (p *Policy) Gaps() []string {
	if p.means == (means{}) {
		remedy := "allow user namespaces, or use Linux 5.19 or later with Landlock on"
		if runtime.GOOS != "linux" {
			remedy = "serve from Linux, or run jobs in pods or CI jobs"
		}
		return []string{"local runs can read the server's environment, data folder and database; " + remedy}
	}
	var gaps []string
	if p.landlock == 0 && os.Geteuid() == 0 {
		gaps = append(gaps, "local runs can read each other's environment; serve as another user than root, or turn Landlock on")
	}
	if len(p.private.Sockets) > 0 && !p.mounts && p.landlock < landlockSockets {
		gaps = append(gaps, "local runs can reach the database's socket; allow user namespaces, or give --database-url a Postgres that asks for a password")
	}
	if len(p.private.Ports) > 0 && p.landlock < landlockPorts {
		gaps = append(gaps, "local runs can reach the database, which asks for no password; make it ask for one")
	}
	return gaps
}

// Prepared is the confinement of one attempt.
type Prepared struct {
	// Confinement is nil where the system allows none.
	Confinement *keeper.Confinement
	// Env holds variables that override the inherited ones.
	Env []string
	// temp, if set, is the attempt's own TMPDIR.
	temp string
}

// Prepare returns the confinement of an attempt that inherits environ, and
// may write to its cache and further folders. It must be released.
func (p *Policy) Prepare(environ attempt.Variables, cache string, folders ...string) (c Prepared, err error) {
	if p.means == (means{}) {
		return c, nil
	}
	writable := resolveAll(append(folders, cache))
	home, temp := resolve(environ.Get("HOME")), resolve(cmp.Or(environ.Get("TMPDIR"), "/tmp"))
	for _, path := range []string{home, temp} {
		if _, err := os.Stat(path); err == nil && slices.ContainsFunc(p.private.Paths, func(private string) bool { return below(path, private) }) {
			writable = append(writable, path)
		}
	}
	if p.closes(home) {
		if home, err = p.standInHome(home, cache); err != nil {
			return c, fmt.Errorf("make a HOME: %w", err)
		}
		c.Env = append(c.Env, "HOME="+home)
	}
	if p.closes(temp) {
		if c.temp, err = os.MkdirTemp(temp, "bisectd-"); err != nil {
			return c, fmt.Errorf("make a TMPDIR: %w", err)
		}
		c.Env, writable = append(c.Env, "TMPDIR="+c.temp), append(writable, c.temp)
	}
	c.Env, c.Confinement = append(c.Env, ownSccache(environ, cache)...), &keeper.Confinement{}
	if p.mounts {
		c.Confinement.Hidden, c.Confinement.Kept = slices.Concat(p.private.Sockets, p.private.Paths), writable
	}
	if p.landlock > 0 {
		if c.Confinement.Ruleset, err = p.ruleset(writable); err != nil {
			c.Release()
		}
	}
	return c, err
}

// Release frees what Prepare took.
func (c Prepared) Release() {
	if c.Confinement != nil {
		_ = c.Confinement.Ruleset.Close() // there may be none
	}
	_ = os.RemoveAll(c.temp) // what stays is in the system's temporary folder
}

// resolve returns the one name that a path has without links, even if its end does not exist.
func resolve(path string) string {
	if path == "" {
		return ""
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil || filepath.Dir(path) == path {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

func resolveAll(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		resolved = append(resolved, resolve(path))
	}
	return resolved
}

// below says that a path lies inside a folder, and is not that folder.
func below(path, folder string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && rest != "." && filepath.IsLocal(rest)
}
