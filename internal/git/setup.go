package git

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// setup is what the mirror borrows from the configuration of a local
// repository, so that it reaches the same remotes in the same way, and filters
// and merges files alike.
type setup struct {
	settings []setting
	// remote is the name of the remote that it was cloned from, and url its URL.
	remote, url string
}

var (
	borrowedKeys = regexp.MustCompile(`^((credential|url|http|lfs|filter)\..+|merge\.(default|.+\.(driver|recursive))|core\.(sshcommand|autocrlf|eol)|remote\..+\.(url|promisor|partialclonefilter|lfsurl|proxy)|submodule\..+\.(url|active|update))$`)
	remoteURLKey = regexp.MustCompile(`^remote\.(.+)\.url$`)
)

// setupLifetime is how long a change to the user's configuration may go unseen.
const setupLifetime = time.Minute

func readSetup(ctx context.Context, path string) (setup, error) {
	out, err := inRepo(path).run(ctx, "config", "--null", "--show-scope", "--list")
	if err != nil {
		return setup{}, err
	}
	var s setup
	for record := range slices.Chunk(records(out), 2) {
		key, value, hasValue := strings.Cut(record[len(record)-1], "\n")
		// Wider scopes are borrowed too, since they may be included for this
		// repository alone. But a header would then be sent twice.
		twice := strings.HasSuffix(key, ".extraheader") && record[0] != "local" && record[0] != "worktree"
		if !borrowedKeys.MatchString(key) || twice || key == "lfs.storage" {
			continue
		}
		if !hasValue {
			value = "true"
		}
		if name := remoteURLKey.FindStringSubmatch(key); name != nil {
			if !IsURL(value) && !filepath.IsAbs(value) {
				value = filepath.Join(path, value)
			}
			if s.remote == "" || name[1] == "origin" && s.remote != "origin" {
				s.remote, s.url = name[1], value
			}
		}
		s.settings = append(s.settings, setting{key, asInClone(path, key, value)})
	}
	return s, nil
}

// get returns the value of a key, or "".
func (s setup) get(key string) string {
	for _, candidate := range slices.Backward(s.settings) {
		if candidate.key == key {
			return candidate.value
		}
	}
	return ""
}

// setup returns how the mirror reaches its remote. A local repository that
// cannot be read lends nothing, and what the mirror holds still works.
func (m *Mirror) setup(ctx context.Context) setup {
	if !m.local() {
		return setup{[]setting{{"remote.origin.url", Redact(m.source.Location)}}, "origin", m.source.Location}
	}
	m.borrowed.Lock()
	defer m.borrowed.Unlock()
	if time.Since(m.borrowed.at) > setupLifetime {
		if s, err := readSetup(ctx, m.source.Location); err == nil {
			m.borrowed.setup, m.borrowed.at = s, time.Now()
		}
	}
	return m.borrowed.setup
}

// run runs git on the mirror. Any command may need the remote, for what a
// partial clone lacks.
func (m *Mirror) run(ctx context.Context, c command, args ...string) (string, error) {
	s := m.setup(ctx)
	c.settings = slices.Concat(s.settings, c.settings)
	c.env = append([]string{"GIT_DIR=" + m.dir}, c.env...)
	if m.local() { // Packs that were copied must keep their names, or they would be copied again.
		c.settings = append(c.settings, setting{"gc.auto", "0"}, setting{"maintenance.auto", "false"})
	}
	if c.dir == "" {
		c.dir = m.mirrors.dir
	}
	m.source.offerPassword(&c, s.url)
	removeKey, err := m.source.offerKey(&c, m.mirrors.scratch())
	if err != nil {
		return "", err
	}
	defer removeKey()
	return c.run(ctx, args...)
}

// git runs git on the mirror and returns its output without the last line end.
func (m *Mirror) git(ctx context.Context, args ...string) (string, error) {
	out, err := m.run(ctx, command{}, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// withLFS lets c turn LFS pointers into content wherever git-lfs is installed.
func (m *Mirror) withLFS(ctx context.Context, c command) command {
	if _, err := exec.LookPath("git-lfs"); err != nil {
		return c
	}
	s := m.setup(ctx)
	if s.get("filter.lfs.process") == "" {
		c.settings = append(c.settings, setting{"filter.lfs.process", "git-lfs filter-process"}, setting{"filter.lfs.required", "true"})
	}
	if s.remote != "" {
		c.settings = append(c.settings, setting{"remote.lfsdefault", s.remote})
	}
	// git-lfs looks beside every alternate before it asks the remote.
	if store, err := os.ReadFile(filepath.Join(m.dir, sourceObjectsFile)); err == nil {
		if _, err := os.Stat(filepath.Join(string(store), "..", "lfs")); err == nil {
			c.env = append(c.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+string(store))
		}
	}
	return c
}
