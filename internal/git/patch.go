package git

import (
	"bytes"
	"context"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bisectd/internal/refusal"
)

var (
	gitDiffHeader = regexp.MustCompile(`(?m)^diff --git "?a/`)
	// crlfHeader shows that the line ends of a whole patch were converted, and
	// are not those of the files that it changes.
	crlfHeader = regexp.MustCompile(`(?m)^(diff --git |@@ -\d+(,\d+)? \+\d+(,\d+)? @@).*\r$`)
)

// readings returns the patches that a saved file may stand for, the likeliest first.
func readings(content []byte) [][]byte {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content); err == nil {
		content = decoded
	}
	converted := crlfHeader.Match(content)
	if !bytes.HasSuffix(content, []byte("\n")) {
		content = slices.Concat(bytes.TrimSuffix(content, []byte("\r")), []byte("\n"))
	}
	if converted {
		return [][]byte{bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")), content}
	}
	return [][]byte{content}
}

// depths returns the flags with which a patch may name its files. Only git is
// sure to put a folder before them.
func depths(patch []byte) []string {
	if gitDiffHeader.Match(patch) {
		return []string{"-p1"}
	}
	return []string{"-p1", "-p0"}
}

// CheckPatch refuses content that is no patch, or one that leads outside the
// repository. It takes the output of git diff, git show, git format-patch and
// diff -u.
func (m *Mirror) CheckPatch(ctx context.Context, content []byte) error {
	if err := m.Ensure(ctx); err != nil {
		return err
	}
	patch := readings(content)[0]
	var listed string
	var err error
	for _, depth := range depths(patch) {
		if listed, err = m.run(ctx, command{stdin: bytes.NewReader(patch)}, "apply", depth, "--numstat", "-z"); err == nil {
			break
		}
	}
	switch {
	case err != nil && !exited(err, statusNo, statusFatal):
		return err
	case err != nil && bytes.Contains(patch, []byte("\x1b[")):
		return refusal.Invalid("patch", "the patch holds colour codes; make it with git diff --no-color")
	case err != nil && strings.Contains(err.Error(), "--allow-empty"): // Git's own remedy would mislead.
		return refusal.Invalid("patch", "the patch cannot be read: it holds no diff; make it with git diff, git format-patch or diff -u")
	case err != nil:
		return refusal.Invalid("patch", "the patch cannot be read (%v); make it with git diff, git format-patch or diff -u", err)
	case binaryStub.Match(patch):
		return refusal.Invalid("patch", "the patch names a binary file without its content; make it with git diff --binary")
	}
	for _, record := range records(listed) {
		fields := strings.SplitN(record, "\t", 3)
		if _, err := CleanPath(fields[len(fields)-1]); err != nil {
			return refusal.Invalid("patch", "the patch cannot be used: %v", err)
		}
	}
	return nil
}

var binaryStub = regexp.MustCompile(`(?m)^Binary files .* differ$`)

func (m *Mirror) patchAll(ctx context.Context, r Recipe, tree *Tree) error {
	if len(r.Patches) == 0 {
		return nil
	}
	return m.withIndex(ctx, tree.Hash, func(c command) error {
		for _, patch := range r.Patches {
			applied, err := m.apply(ctx, c, patch.Content)
			if err != nil {
				return err
			}
			if !applied {
				tree.Unapplied = append(tree.Unapplied, patch.Path)
			}
		}
		out, err := m.run(ctx, c, "write-tree", "--missing-ok")
		tree.Hash = strings.TrimSpace(out)
		return err
	})
}

// apply applies a patch to the index of c, whole or not at all. Where lines
// near a change differ, one line of context on each side will do. A three-way
// merge would depend on which files the mirror happens to hold.
func (m *Mirror) apply(ctx context.Context, c command, content []byte) (bool, error) {
	for _, patch := range readings(content) {
		for _, depth := range depths(patch) {
			c.stdin = bytes.NewReader(patch)
			_, err := m.run(ctx, c, "apply", "--cached", "-C1", depth)
			if !misfit(err) {
				return err == nil, err
			}
		}
	}
	return false, nil
}

// misfit tells a patch that does not fit from a fault such as a full disk.
func misfit(err error) bool {
	return exited(err, statusNo) || exited(err, statusFatal) && strings.Contains(err.Error(), "line ")
}
