package confine

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// The versions of Landlock's interface from which it can do each thing.
const (
	// landlockMoves lets files move between folders, without which few builds work.
	landlockMoves    = 2
	landlockTruncate = 3
	landlockPorts    = 4
	landlockSignals  = 6
	landlockSockets  = 9
)

// Listing a folder is left alone, since tools list those above their own.
const (
	fileAccess   = ll.AccessFSExecute | ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSResolveUnix
	folderAccess = ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeChar | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeBlock | ll.AccessFSMakeSym | ll.AccessFSRefer
)

func landlockVersion() int {
	if version, err := ll.LandlockGetABIVersion(); err == nil && version >= landlockMoves {
		return version
	}
	return 0
}

// ruleset returns Landlock's rules for an attempt. Any ruleset at all keeps a
// process from the environment and memory of those outside it.
func (p *Policy) ruleset(writable []string) (*os.File, error) {
	var (
		config landlock.Config
		rules  []landlock.Rule
	)
	if p.landlock >= landlockSignals {
		config.Scoped = ll.ScopeSignal
	}
	switch {
	case !p.mounts:
		access := landlock.AccessFSSet(fileAccess|folderAccess) &^ ll.AccessFSResolveUnix
		if p.landlock < landlockTruncate {
			access &^= ll.AccessFSTruncate
		}
		rules = allowAround("/", p.private.Paths, access)
		if p.landlock >= landlockSockets {
			access |= ll.AccessFSResolveUnix
			rules = append(rules, allowAround("/", slices.Concat(p.private.Paths, p.private.Sockets), ll.AccessFSResolveUnix)...)
		}
		config.HandledAccessFS, rules = access, append(rules, landlock.PathAccess(access, writable...))
	case p.landlock < landlockSignals:
		// Some rule is needed. One on files is the last resort, since it forbids the mounts of a build's own sandbox.
		config.HandledAccessFS, rules = ll.AccessFSRefer, append(rules, landlock.PathAccess(ll.AccessFSRefer, "/"))
	}
	if len(p.private.Ports) > 0 && p.landlock >= landlockPorts {
		config.HandledAccessNet = ll.AccessNetConnectTCP
		for port := range math.MaxUint16 + 1 {
			if !slices.Contains(p.private.Ports, uint16(port)) {
				rules = append(rules, landlock.ConnectTCP(uint16(port)))
			}
		}
	}
	fd, _, err := config.NewRulesetFD(rules...)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "ruleset"), nil
}

// allowAround allows all that is at a path, except the private paths. Landlock
// can only allow, so it names what lies beside each folder on the way to them.
func allowAround(path string, private []string, access landlock.AccessFSSet) []landlock.Rule {
	info, err := os.Lstat(path)
	switch {
	case err != nil || info.Mode()&fs.ModeSymlink != 0 || slices.Contains(private, path):
		return nil
	case !info.IsDir():
		return []landlock.Rule{landlock.PathAccess(access&fileAccess, path).IgnoreIfMissing()}
	case !slices.ContainsFunc(private, func(p string) bool { return below(p, path) }):
		return []landlock.Rule{landlock.PathAccess(access, path).IgnoreIfMissing()}
	}
	var rules []landlock.Rule
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		rules = append(rules, allowAround(filepath.Join(path, entry.Name()), private, access)...)
	}
	return rules
}
