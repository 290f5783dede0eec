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

// Repository returns the path of the demo's repository below dir, and builds it
// if it is not there. It appears whole or not at all, so demos may run at once.
func Repository(ctx context.Context, dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	stream := newHistory().Bytes()
	// Named by its content, so that no version of bisectd uses another's.
	path := filepath.Join(dir, fmt.Sprintf("kubernetes-60589-%.4x.git", sha256.Sum256(stream)))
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
	if err := runGit(ctx, draft, nil, "init", "--quiet", "--bare", "--template=", "--initial-branch="+Bad); err != nil {
		return err
	}
	if err := runGit(ctx, draft, stream, "--git-dir=.", "fast-import", "--quiet"); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// git runs without the user's configuration, and outside the repository of any
// hook that started bisectd.
func runGit(ctx context.Context, dir string, stdin []byte, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin = dir, bytes.NewReader(stdin)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_EXEC_PATH=")
	})
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git: %w %s", err, bytes.TrimSpace(output))
	}
	return nil
}
