package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// HomeDir is the folder in a cache that stands in for a home in which a run can make nothing.
const HomeDir = ".home"

// closes says that a run can add nothing to a folder. What Landlock allows in a
// folder it allows in all below, so it closes those above a private path too.
func (p *Policy) closes(folder string) bool {
	return folder != "" && slices.ContainsFunc(p.private.Paths, func(private string) bool {
		return private == folder || !p.mounts && below(private, folder)
	})
}

// standInHome returns a folder with a link to each thing in home, to which tools can add their own.
func (p *Policy) standInHome(home, cache string) (string, error) {
	// A link that a run left must not lead elsewhere.
	root, err := os.OpenRoot(cache)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return filepath.Join(cache, HomeDir), p.link(root, HomeDir, home)
}

func (p *Policy) link(root *os.Root, name, target string) error {
	if !p.closes(target) {
		if err := root.Symlink(target, name); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	}
	if err := root.MkdirAll(name, 0o700); err != nil || slices.Contains(p.private.Paths, target) {
		return err
	}
	entries, _ := os.ReadDir(target) // what cannot be listed gets no links
	for _, entry := range entries {
		if path := filepath.Join(target, entry.Name()); !slices.Contains(p.private.Paths, path) {
			if err := p.link(root, filepath.Join(name, entry.Name()), path); err != nil {
				return err
			}
		}
	}
	return nil
}
