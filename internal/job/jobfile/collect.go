package jobfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/refusal"
)

// Collect returns the spec with what it names in the caller's folder and
// environment put into it, so that any machine can run it.
func Collect(ctx context.Context, spec job.Spec, folder string) (job.Spec, error) {
	read, written := spec.BuildFiles()
	c := collector{folder: folder, written: written}
	spec.Command, spec.Overlay, spec.Env = slices.Clone(spec.Command), slices.Clone(spec.Overlay), slices.Clone(spec.Env)
	for i, variable := range spec.Env {
		if value, ok := os.LookupEnv(variable); ok {
			spec.Env[i] += "=" + value
		}
	}
	spec.Causes = spec.WithRepos(func(d job.Dependency) string {
		// Not every shell expands it after an equals sign.
		if below, ok := strings.CutPrefix(d.Repo, "~/"); ok {
			return filepath.Join(os.Getenv("HOME"), below)
		}
		return d.Repo
	})
	if err := c.readValues(&spec.Causes); err != nil {
		return spec, err
	}
	for _, patch := range spec.Patch {
		if err := c.add(job.Patch, patch, c.locate(patch)); err != nil {
			return spec, unreadable("patch", patch, err)
		}
	}
	for i, overlay := range spec.Overlay {
		spec.Overlay[i] = c.belowRoot(overlay, spec.Repo)
		if err := c.addOverlay(c.locate(overlay), spec.Overlay[i]); err != nil {
			return spec, unreadable("overlay", overlay, err)
		}
	}
	for i, argument := range spec.Command {
		if strings.HasPrefix(argument, "../") && isFile(c.locate(argument)) {
			spec.Command[i] = c.locate(argument) // No checkout can hold it.
		} else if err := c.addScript(ctx, argument, spec.Build != ""); err != nil {
			return spec, unreadable("command", argument, err)
		}
	}
	for _, word := range spec.ShellWords() {
		if err := c.addScript(ctx, word, true); err != nil {
			return spec, unreadable("command", word, err)
		}
	}
	for _, word := range read {
		// A tracked file that is not run is part of the code under test.
		if filepath.IsLocal(word) && isFile(c.locate(word)) && !c.tracked(ctx, word) {
			if err := c.addScript(ctx, word, true); err != nil {
				return spec, unreadable("build", word, err)
			}
		}
	}
	spec.Files = c.files
	return spec, nil
}

type collector struct {
	folder string
	// written holds what the build and the setup say that they write.
	written []string
	files   []job.File
	bytes   int
}

func (c *collector) locate(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.folder, path)
}

// belowRoot returns where an overlay goes: its place in the repository if it
// lies in it, and otherwise the path as it was given.
func (c *collector) belowRoot(overlay, repo string) string {
	folder, err := filepath.EvalSymlinks(filepath.Dir(c.locate(overlay)))
	if err != nil {
		return filepath.Clean(overlay)
	}
	source := filepath.Join(folder, filepath.Base(c.locate(overlay)))
	if inside, err := filepath.Rel(repo, source); err == nil && filepath.IsLocal(inside) {
		if _, err := os.Lstat(source); err == nil {
			return inside
		}
	}
	return filepath.Clean(overlay)
}

func (c *collector) addOverlay(source, target string) error {
	if _, err := os.Lstat(source); errors.Is(err, fs.ErrNotExist) {
		return nil // It comes from the newer end.
	}
	return filepath.WalkDir(source, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == ".git" || entry.IsDir():
			return nil
		}
		name := filepath.Join(target, strings.TrimPrefix(path, source))
		if link, err := os.Readlink(path); err == nil && path != source {
			c.files = append(c.files, job.File{Role: job.Overlay, Path: name, Mode: git.Link, Content: []byte(link)})
			return nil
		}
		return c.add(job.Overlay, name, path)
	})
}

// addScript carries the file that a word names, if it names one. Where the
// job may build that file, a binary or an ignored file is taken for the output
// of the caller's own build: carrying it would test one build on every commit.
func (c *collector) addScript(ctx context.Context, word string, mayBeBuilt bool) error {
	name, source := filepath.Clean(word), c.locate(word)
	carried := slices.ContainsFunc(c.files, func(f job.File) bool { return f.Role != job.Patch && f.Path == name })
	if carried || slices.Contains(c.written, name) && !c.tracked(ctx, name) || !filepath.IsLocal(word) || !isFile(source) || mayBeBuilt && (git.IsBinary(source) || c.ignored(ctx, name)) {
		return nil
	}
	return c.add(job.Script, name, source)
}

func (c *collector) add(role job.Role, name, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	c.bytes += int(info.Size())
	if err := job.CheckSize(len(c.files)+1, c.bytes); err != nil {
		return err
	}
	file := job.File{Role: role, Path: name, Mode: git.Regular}
	if role != job.Patch && info.Mode()&0o100 != 0 {
		file.Mode = git.Executable
	}
	file.Content, err = os.ReadFile(source)
	c.files = append(c.files, file)
	return err
}

func (c *collector) ignored(ctx context.Context, name string) bool {
	return exec.CommandContext(ctx, "git", "-C", c.folder, "check-ignore", "-q", "--", name).Run() == nil
}

func (c *collector) tracked(ctx context.Context, name string) bool {
	return exec.CommandContext(ctx, "git", "-C", c.folder, "--literal-pathspecs", "ls-files", "--error-unmatch", "--", name).Run() == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func unreadable(key, name string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return refusal.Invalid(key, "cannot read %s %q: %v; check the path and its permissions", key, name, cause.Err)
	}
	return err
}
