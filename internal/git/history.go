package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// archivedCommits is the length of history past which an archive is a shallow clone.
const archivedCommits = 100_000

// furnishForArchive leaves nothing in the checkout's .git that tells of this machine, so that
// the archives of two commits differ only as those do.
func (c checkout) furnishForArchive(ctx context.Context) error {
	listed, err := c.run(ctx, c.command(ctx), "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return err
	}
	var entries, hidden, blobs []string
	for _, line := range records(listed) {
		tag, entry, _ := strings.Cut(line, " ")
		object, name, _ := strings.Cut(entry, "\t")
		if entries = append(entries, entry); tag == "S" {
			hidden = append(hidden, name)
		} else if fields := strings.Fields(object); Mode(fields[0]) != submoduleMode {
			blobs = append(blobs, fields[1])
		}
	}
	// An index that is made from a list holds no times.
	if len(entries) > 0 {
		err = cmp.Or(
			os.Remove(c.gitPath(indexFile)),
			c.feed(ctx, entries, "update-index", "-z", "--add", "--index-info"),
			c.feed(ctx, hidden, "update-index", "-z", "--skip-worktree", "--stdin"),
		)
	}
	return cmp.Or(err, os.Rename(c.gitPath(indexFile), c.gitPath("index")), c.packHistory(ctx, blobs))
}

// packHistory gives a checkout the little that a build needs to stamp its version: the
// objects of its own files, and the commits and tags that lead up to it. Nothing of other
// branches, and no older file, leaves the machine.
func (c checkout) packHistory(ctx context.Context, blobs []string) error {
	history, err := c.git(ctx, "rev-list", "--parents", "--max-count="+strconv.Itoa(archivedCommits), c.head)
	if err != nil {
		return err
	}
	list := []string{"rev-list", "--objects", "--no-object-names", "--no-walk", c.head, c.tree}
	if c.source.Sparse != "" {
		list = append(list, "--filter=blob:none")
	}
	files, err := c.git(ctx, list...)
	if err != nil {
		return err
	}
	objects, held := append(lines(files), blobs...), map[string]bool{}
	for _, line := range lines(history) {
		commit, _, _ := strings.Cut(line, " ")
		objects, held[commit] = append(objects, commit), true
	}
	shallow := slices.DeleteFunc(c.shallowEdge(), func(commit string) bool { return !held[commit] })
	for _, line := range lines(history) {
		if commits := strings.Fields(line); slices.ContainsFunc(commits, func(parent string) bool { return !held[parent] }) {
			shallow = append(shallow, commits[0])
		}
	}
	tags, err := c.tagsOf(ctx, held)
	if err != nil {
		return err
	}
	pack := command{stdin: input(objects), settings: []setting{{"pack.packSizeLimit", "0"}}}
	if _, err := c.run(ctx, pack, "pack-objects", "--quiet", "--window=0", "--include-tag", c.gitPath("objects/pack/pack")); err != nil {
		return err
	}
	err = errors.Join(os.WriteFile(c.gitPath("packed-refs"), []byte(tags), 0o644), os.RemoveAll(c.gitPath("shallow")))
	if err != nil || len(shallow) == 0 {
		return err
	}
	return os.WriteFile(c.gitPath("shallow"), []byte(strings.Join(shallow, "\n")+"\n"), 0o644)
}

// tagsOf returns the tags of some commits, as packed-refs lists them.
func (m *Mirror) tagsOf(ctx context.Context, commits map[string]bool) (string, error) {
	listed, err := m.git(ctx, "show-ref", "--tags", "--dereference")
	if err != nil && !exited(err, statusNo) {
		return "", err
	}
	var tags strings.Builder
	own := map[string]string{}
	for _, line := range lines(listed) {
		hash, ref, _ := strings.Cut(line, " ")
		ref, peeled := strings.CutSuffix(ref, "^{}")
		if !peeled {
			own[ref] = hash
		}
		if commits[hash] {
			fmt.Fprintf(&tags, "%s %s\n", own[ref], ref)
		}
	}
	return tags.String(), nil
}

// Settle tells the git of an unpacked archive, and of its submodules, that its files are
// unchanged, since git diff-index goes by their times. Without git there is nobody to tell.
func Settle(ctx context.Context, dir string) {
	if !isPresent(filepath.Join(dir, ".git")) {
		return
	}
	_, _ = inRepo(dir).run(ctx, "update-index", "-q", "--refresh")
	if isPresent(filepath.Join(dir, ".gitmodules")) {
		_, _ = inRepo(dir).run(ctx, "submodule", "--quiet", "foreach", "--recursive", "git update-index -q --refresh || :")
	}
}
