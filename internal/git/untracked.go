package git

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// listingFile holds, in a checkout's .git, what the last look for untracked files found.
const listingFile = "bisectd-listing"

// Modified lists the tracked files of a checkout and its submodules that
// were written since they were checked out, and those that were deleted.
func (m *Mirror) Modified(ctx context.Context, dir string) (written, deleted []string, err error) {
	c, err := m.existing(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	return c.modified(ctx)
}

// Untracked lists the files of a checkout and its submodules that git does not track, and
// whole folders of them with a slash at the end. Ignored ones are listed only if asked.
func (m *Mirror) Untracked(ctx context.Context, dir string, ignored bool) ([]string, error) {
	c, err := m.existing(ctx, dir)
	if err != nil {
		return nil, err
	}
	return c.untracked(ctx, ignored)
}

// Tracked lists the files that are checked out in a checkout and its submodules.
func (m *Mirror) Tracked(ctx context.Context, dir string) ([]string, error) {
	c, err := m.existing(ctx, dir)
	if err != nil {
		return nil, err
	}
	return c.trackedThroughout(ctx)
}

func (c checkout) trackedThroughout(ctx context.Context) ([]string, error) {
	names, err := c.tracked(ctx)
	if err != nil {
		return nil, err
	}
	err = c.eachFilledSubmodule(ctx, func(sub checkout) error {
		below, err := sub.trackedThroughout(ctx)
		names = append(names, c.fromRoot(sub, below)...)
		return err
	})
	return names, err
}

// existing returns the checkout that a folder was last made.
func (m *Mirror) existing(ctx context.Context, dir string) (checkout, error) {
	was, err := checkout{path: dir}.readRecord()
	if err != nil {
		return checkout{}, err
	}
	return m.newCheckout(ctx, dir, was.Head, was.Tree)
}

func (c checkout) modified(ctx context.Context) (written, deleted []string, err error) {
	changes, err := c.differences(ctx, c.command(ctx), "diff-files", "--ignore-submodules=all")
	if err != nil {
		return nil, nil, err
	}
	for _, each := range changes {
		if each.after.mode == "" || each.after.mode == submoduleMode {
			deleted = append(deleted, each.path)
		} else {
			written = append(written, each.path)
		}
	}
	err = c.eachFilledSubmodule(ctx, func(sub checkout) error {
		subWritten, subDeleted, err := sub.modified(ctx)
		written, deleted = append(written, c.fromRoot(sub, subWritten)...), append(deleted, c.fromRoot(sub, subDeleted)...)
		return err
	})
	return written, deleted, err
}

// tracked returns the paths that are checked out, in order: not those that a sparse checkout leaves out.
func (c checkout) tracked(ctx context.Context) ([]string, error) {
	out, err := c.run(ctx, c.command(ctx), "ls-files", "-z", "-t")
	shown := make([]string, 0, strings.Count(out, "\x00"))
	for line := range strings.SplitSeq(out, "\x00") {
		if tag, name, found := strings.Cut(line, " "); found && tag != "S" {
			shown = append(shown, name)
		}
	}
	return shown, err
}

// untracked reads only the folders that have changed since it last looked, or in which it found something.
// git ls-files would read them all, and git's own cache of them leaves out what is ignored.
func (c checkout) untracked(ctx context.Context, ignored bool) ([]string, error) {
	s := search{checkout: c, before: map[string]bool{}, holding: map[string]bool{}}
	var last listing
	if c.getJSON(listingFile, &last) == nil {
		s.since = last.Began
	}
	for _, name := range last.Found {
		folder, _ := path.Split(strings.TrimSuffix(string(name), "/"))
		s.before[string(name)], s.holding[folder] = true, true
	}
	// The time is that of the clock which stamps these folders.
	var now unix.Stat_t
	shown, err := c.tracked(ctx)
	if err = errors.Join(err, c.putJSON(listingFile, nil), unix.Lstat(c.gitPath(listingFile), &now)); err != nil {
		return nil, err
	}
	s.next.Began = now.Ctim.Nano()
	if err := s.visit(ctx, "", shown, true); err != nil {
		return nil, err
	}
	if err = c.putJSON(listingFile, s.next); err == nil && !ignored {
		s.found, err = c.withoutIgnored(ctx, s.found)
	}
	if err != nil {
		return nil, err
	}
	err = c.eachFilledSubmodule(ctx, func(sub checkout) error {
		below, err := sub.untracked(ctx, ignored)
		s.found = append(s.found, c.fromRoot(sub, below)...)
		return err
	})
	return slices.Sorted(slices.Values(s.found)), err
}

// listing is what a search leaves for the next.
type listing struct {
	Began int64 `json:"began"`
	// Found also holds the submodules. They are bytes, since a name need not be text.
	Found [][]byte `json:"found"`
}

// search looks for untracked files. It writes a folder with a slash at its end, and the root as "".
type search struct {
	checkout
	since int64
	// before holds what the last search found, and holding the folders where it did.
	before, holding map[string]bool
	found           []string
	next            listing
}

// visit looks in a folder with these tracked files below it. Known says that the last search came this far.
func (s *search) visit(ctx context.Context, folder string, tracked []string, known bool) error {
	var stat unix.Stat_t
	if unix.Lstat(filepath.Join(s.path, folder), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return nil
	}
	if known = known && !s.before[folder]; !known || s.holding[folder] || stat.Ctim.Nano() >= s.since {
		if err := s.list(ctx, folder, tracked); err != nil {
			return err
		}
	}
	for n := 1; len(tracked) > 0; tracked, n = tracked[n:], 1 {
		if child, _, nested := strings.Cut(tracked[0][len(folder):], "/"); nested {
			n, _ = slices.BinarySearch(tracked, folder+child+string('/'+1))
			if err := s.visit(ctx, folder+child+"/", tracked[:n], known); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *search) list(ctx context.Context, folder string, tracked []string) error {
	entries, err := os.ReadDir(filepath.Join(s.path, folder))
	for _, entry := range entries {
		name := folder + entry.Name()
		_, listed := slices.BinarySearch(tracked, name)
		if name == ".git" || listed && !entry.IsDir() {
			continue
		}
		if entry.IsDir() {
			name += "/"
			if at, _ := slices.BinarySearch(tracked, name); at < len(tracked) && strings.HasPrefix(tracked[at], name) {
				continue
			}
		}
		s.next.Found = append(s.next.Found, []byte(name))
		switch {
		case !listed || !s.isSubmodule(ctx, folder+entry.Name()):
			s.found = append(s.found, name)
		case !s.isFilled(name): // It was left empty.
			err = errors.Join(err, s.list(ctx, name, nil))
		}
	}
	return err
}

func (c checkout) withoutIgnored(ctx context.Context, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	// After ./, no name is taken for the magic of a pathspec.
	asked := func(name string) string { return "./" + strings.TrimSuffix(name, "/") }
	questions := make([]string, len(names))
	for i, name := range names {
		questions[i] = asked(name)
	}
	out, err := c.run(ctx, c.command(ctx).reading(questions), "check-ignore", "-z", "--stdin", "--no-index")
	if err != nil && !exited(err, statusNo) {
		return nil, err
	}
	ignored := slices.Sorted(slices.Values(records(out)))
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(ignored, asked(name))
		return found
	}), nil
}
