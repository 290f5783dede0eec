package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// noteUntracked finds what the commands name below a variable's folder that is untracked
// data or a Python environment, since pointing the variable at the checkout would hide it.
func (r *redirection) noteUntracked(variable, folder string) {
	name, ok := r.tree.tracked(folder)
	if !ok || !r.tree.folders[name] || !strings.Contains(r.commands.text, variable) {
		return
	}
	// Only a shell joins the variable to the path in one word.
	joined := strings.Contains(r.commands.text, "$"+variable) || strings.Contains(r.commands.text, "${"+variable)
	for _, word := range r.commands.words {
		below := strings.TrimPrefix(strings.TrimPrefix(word, "$"+variable+"/"), "${"+variable+"}/")
		if joined && below == word || slices.Contains(r.commands.written, word) {
			continue
		}
		path := filepath.Join(name, below)
		environment, _, _ := strings.Cut(path, "/bin/")
		switch own := filepath.Join(r.tree.root, path); {
		case !filepath.IsLocal(path) || r.tree.folders[path] || r.tree.blobs[path] != "" || !exists(own):
		case exists(filepath.Join(r.tree.root, environment, "pyvenv.cfg")):
			r.untracked = append(r.untracked, environment)
		case !holdsProgram(own):
			r.untracked = append(r.untracked, path)
		}
	}
}

// holdsProgram tells the output of the user's own build, which must stand for no commit's, from data.
func holdsProgram(path string) (found bool) {
	const mostLookedAt = 1000
	seen := 0
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			info, err := entry.Info()
			found = err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0
		}
		if seen++; found || seen == mostLookedAt {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// linkUntracked links them into the checkout, where its build has made nothing of that name.
func (r *redirection) linkUntracked() error {
	checkout, err := os.OpenRoot(r.place.Dir)
	if err != nil {
		return err
	}
	defer checkout.Close()
	for _, path := range slices.Sorted(slices.Values(r.untracked)) {
		if exists(filepath.Join(r.place.Dir, path)) || checkout.MkdirAll(filepath.Dir(path), 0o777) != nil {
			continue
		}
		if err := checkout.Symlink(filepath.Join(r.tree.root, path), path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
