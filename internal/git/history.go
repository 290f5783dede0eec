package git

import (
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

// packHistory gives a checkout the little that a build needs to stamp its version: the
// objects of its own files, and the commits and tags that lead up to it. Nothing of other
// branches, and no older file, leaves the machine.
func (c checkout) packHistory(ctx context.Context) error {
	history, err := c.git(ctx, "rev-list", "--parents", "--max-count="+strconv.Itoa(archivedCommits), c.head)
	if err != nil {
		return err
	}
	files, err := c.git(ctx, "rev-list", "--objects", "--no-object-names", "--no-walk", c.head, c.tree)
	if err != nil {
		return err
	}
	objects, held := lines(files), map[string]bool{}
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
