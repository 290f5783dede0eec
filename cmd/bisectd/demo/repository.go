package demo

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// repository returns the path of a history's repository below dir, and builds it
// if it is not there. It appears whole or not at all, so demos may run at once.
func repository(ctx context.Context, dir, name string, h *history) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	stream := h.Bytes()
	// Named by its content, so that no version of bisectd uses another's.
	path := filepath.Join(dir, fmt.Sprintf("%s-%.4x.git", name, sha256.Sum256(stream)))
	if isDir(path) {
		return path, nil
	}
	if err := build(ctx, path, stream); err != nil && !isDir(path) {
		return "", fmt.Errorf("cannot build the demo's repository: %w", err)
	}
	return path, nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func build(ctx context.Context, path string, stream []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(path), "draft-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	if _, err := runGit(ctx, draft, nil, "init", "--quiet", "--bare", "--template=", "--initial-branch="+Bad); err != nil {
		return err
	}
	if _, err := runGit(ctx, draft, stream, "--git-dir=.", "fast-import", "--quiet"); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// runGit runs it without the user's configuration, and outside the repository of any
// hook that started bisectd.
func runGit(ctx context.Context, dir string, stdin []byte, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(stdin)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_EXEC_PATH=")
	})
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git: %w %s", err, bytes.TrimSpace(output))
	}
	return string(bytes.TrimSpace(output)), nil
}
