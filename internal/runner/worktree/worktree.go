// Package worktree keeps a run from testing the user's own work tree in place
// of its checkout. What leads there and can be changed is pointed at the
// checkout. What a run still reads there is recorded, so that no range is
// cleared on it. Only tracked files count.
package worktree

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"bisectd/internal/git"
)

// Trees holds the work trees that a process has met. Its zero value is ready to use.
type Trees struct {
	mu    sync.Mutex
	known map[string]*Tree
}

// Of returns the work tree of the repository at a path or URL, or nil. For a
// URL it is the one in which this process was started, if that is the same project.
func (ts *Trees) Of(ctx context.Context, repo, checkout string) *Tree {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if tree, ok := ts.known[repo]; ok {
		// A server outlives what is installed.
		if tree != nil && time.Since(tree.foundSince) > time.Minute {
			for _, each := range tree.all() {
				each.found.Clear()
			}
			tree.foundSince = time.Now()
		}
		return tree
	}
	var tree *Tree
	if filepath.IsAbs(repo) {
		tree = open(ctx, repo)
	}
	if tree == nil {
		tree = Here(ctx, checkout)
	}
	if ts.known == nil {
		ts.known = map[string]*Tree{}
	}
	if ctx.Err() == nil {
		ts.known[repo] = tree
	}
	return tree
}

// Close ends the watches.
func (ts *Trees) Close() {
	for _, tree := range ts.known {
		tree.Close()
	}
}

// Tree is a work tree. A nil one leaves runs as they are.
type Tree struct {
	root  string
	blobs map[string]string
	// folders holds those with a tracked file below them, the root as ".".
	folders map[string]bool
	watch   *watch
	// others holds the clone's further work trees, each of which is secondary.
	others    []*Tree
	secondary bool
	// found keeps what was found in folders outside the tree, which is dear to look for.
	found      sync.Map
	foundSince time.Time
}

// Here returns the work tree in which this process was started, if it is of the checkout's project.
func Here(ctx context.Context, checkout string) *Tree {
	tree := open(ctx, ".")
	if tree == nil || tree.resembles(checkout) {
		return tree
	}
	tree.Close()
	return nil
}

// placeholder is a file that keeps a folder of untracked data in git.
var placeholder = regexp.MustCompile(`(?i)^(\.git\w*|\.keep|readme(\.\w+)?)$`)

func open(ctx context.Context, folder string) *Tree {
	read, ok := git.ReadWorkTree(ctx, folder)
	if !ok {
		return nil
	}
	t := newTree(read, false)
	for _, root := range read.OtherWorkTrees(ctx) {
		if len(t.others) == mostOthers {
			break
		}
		if other, ok := git.ReadWorkTree(ctx, root); ok && other.Root == root {
			t.others = append(t.others, newTree(other, true))
		}
	}
	return t
}

// mostOthers bounds the further work trees of a clone that are looked at. Git lists the main one first.
const mostOthers = 8

func (t *Tree) all() []*Tree { return append([]*Tree{t}, t.others...) }

func newTree(read git.WorkTree, secondary bool) *Tree {
	t := &Tree{root: read.Root, blobs: read.Blobs, folders: map[string]bool{}, foundSince: time.Now(), secondary: secondary}
	for name := range t.blobs {
		if placeholder.MatchString(path.Base(name)) {
			delete(t.blobs, name)
			continue
		}
		for folder := path.Dir(name); !t.folders[folder]; folder = path.Dir(folder) {
			t.folders[folder] = true
		}
	}
	t.watch = newWatch(t)
	return t
}

// Close ends the watch.
func (t *Tree) Close() {
	if t != nil {
		for _, each := range t.all() {
			each.watch.close()
		}
	}
}

// resembles says that another folder has most of what lies at this tree's root.
func (t *Tree) resembles(checkout string) bool {
	if real, _ := filepath.EvalSymlinks(checkout); real == t.root {
		return false
	}
	entries, _ := os.ReadDir(t.root)
	balance := 0
	for _, entry := range entries {
		switch name := entry.Name(); {
		case t.blobs[name] == "" && !t.folders[name]:
		case exists(filepath.Join(checkout, name)):
			balance++
		default:
			balance--
		}
	}
	return balance > 0
}

// tracked returns the path from the root of the tracked file or folder to which an absolute path leads.
func (t *Tree) tracked(absolute string) (name string, ok bool) {
	if !filepath.IsAbs(absolute) {
		return "", false
	}
	real, err := filepath.EvalSymlinks(absolute)
	if err == nil {
		name, err = filepath.Rel(t.root, real)
	}
	return name, err == nil && (t.folders[name] || t.blobs[name] != "")
}

// differs says that a tracked file, or one in a tracked folder, is not the same in a checkout.
// It opens nothing in the work tree, which other runs would see.
func (t *Tree) differs(name, checkout string) bool {
	if id := t.blobs[name]; id != "" {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		return err != nil || git.BlobID(content, id) != id
	}
	for file := range t.blobs {
		if (name == "." || strings.HasPrefix(file, name+"/")) && t.differs(file, checkout) {
			return true
		}
	}
	return false
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

// once returns what look finds, and looks only the first time for each key.
func once[T any](t *Tree, key string, look func() T) T {
	if found, ok := t.found.Load(key); ok {
		return found.(T)
	}
	found := look()
	t.found.Store(key, found)
	return found
}
