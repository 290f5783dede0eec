package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"bisectd/internal/plain"
)

// setting is one key of git's configuration.
type setting struct{ key, value string }

// fixedSettings outrank the user's: they keep hooks and helpers from running,
// and make a recipe give the same tree for everybody.
var fixedSettings = []setting{
	{"core.hooksPath", os.DevNull},
	{"core.fsmonitor", "false"},
	{"core.askPass", ""},
	{"core.attributesFile", os.DevNull},
	{"core.ignoreStat", "false"},
	{"core.trustCtime", "true"},
	{"core.checkStat", "default"},
	{"core.untrackedCache", "false"},
	{"core.splitIndex", "false"},
	{"color.ui", "never"},
	{"log.showSignature", "false"},
	{"log.follow", "false"},
	{"i18n.commitEncoding", "UTF-8"},
	{"i18n.logOutputEncoding", "UTF-8"},
	{"submodule.recurse", "false"},
	{"apply.ignoreWhitespace", "no"},
	{"apply.whitespace", "nowarn"},
	{"diff.algorithm", "myers"},
	{"diff.autoRefreshIndex", "true"},
	{"merge.renames", "true"},
	{"merge.renameLimit", "7000"},
	{"merge.directoryRenames", "true"},
	{"merge.renormalize", "false"},
	{"protocol.version", "2"},
	// A pack arrives whole or not at all, so a commit that is present is complete.
	{"fetch.unpackLimit", "1"},
	{"gc.autoDetach", "false"},
	{"gc.pruneExpire", "never"},
	{"gc.cruftPacks", "true"},
	{"maintenance.autoDetach", "false"},
	{"http.lowSpeedLimit", "1"},
	{"http.lowSpeedTime", "300"},
}

// callerVariables describe the repository of whoever started bisectd, such as
// a hook, or would open a prompt.
var callerVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	"GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
	"GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF", "GIT_ATTR_SOURCE", "SSH_ASKPASS",
}

// offline keeps git from fetching what a partial clone lacks.
var offline = []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none"}

// command says how to run git.
type command struct {
	dir      string
	env      []string
	settings []setting
	stdin    io.Reader
	// secrets are masked in errors.
	secrets []string
	// each, if set, takes the output record by record instead of its being
	// returned. Records end with separator.
	each      func(record []byte)
	separator byte
}

// gitError is a git process that ended with a status other than 0.
type gitError struct {
	command string
	status  int
	message string
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s: %s", e.command, e.message) }

// exited says whether git ran and ended with one of the statuses.
func exited(err error, statuses ...int) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && slices.Contains(statuses, failure.status)
}

// The statuses by which git says no, gives up, and rejects its arguments.
const (
	statusNo    = 1
	statusFatal = 128
	statusUsage = 129
)

// run returns git's output, also beside an error.
func (c command) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.dir, c.environment(), c.stdin
	// A session of its own has no terminal, so ssh cannot ask for anything.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	var stdout, stderr bytes.Buffer
	cmd.Stderr = &stderr

	var err error
	if c.each == nil {
		cmd.Stdout = &stdout
		err = cmd.Run()
	} else {
		err = c.stream(cmd)
	}
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay) && ctx.Err() == nil: // A shared ssh connection may outlive git.
		return stdout.String(), nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case failed:
		return stdout.String(), &gitError{args[0], exit.ExitCode(), c.explain(stderr.String(), exit)}
	case errors.Is(err, exec.ErrNotFound):
		return "", fmt.Errorf("bisectd needs git; install it and put it on the PATH: %w", err)
	}
	return "", fmt.Errorf("git %s: %w", args[0], err)
}

// stream hands each record to c.each. Of a very long one it hands over the start.
func (c command) stream(cmd *exec.Cmd) error {
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	reader := bufio.NewReaderSize(pipe, 256<<10)
	for {
		record, err := reader.ReadSlice(c.separator)
		if len(record) > 0 {
			c.each(bytes.TrimSuffix(record, []byte{c.separator}))
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice(c.separator)
		}
		if err != nil {
			return cmd.Wait()
		}
	}
}

func (c command) environment() []string {
	// An editor's GIT_ASKPASS opens a dialog; that of a CI system answers at once.
	editor := os.Getenv("VSCODE_GIT_ASKPASS_MAIN") != ""
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(callerVariables, name) || editor && name == "GIT_ASKPASS"
	})
	env = append(env, "GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never",
		"GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_FLUSH=0", "LC_ALL=C")
	// Settings travel in the environment, where other users cannot read them.
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for _, s := range slices.Concat(c.settings, fixedSettings) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, s.value))
		count++
	}
	return append(append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", count)), c.env...)
}

// explain makes one safe line of what git printed.
func (c command) explain(stderr string, exit *exec.ExitError) string {
	const maxLines = 6
	stderr = urlCredentials.ReplaceAllString(stderr, "$1")
	for _, secret := range c.secrets {
		stderr = strings.ReplaceAll(stderr, secret, "***")
	}
	var kept []string
	for _, line := range lines(stderr) {
		line = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(line, "fatal: "), "error: "))
		if line != "" && !strings.HasPrefix(line, "hint:") && !slices.Contains(kept, line) && len(kept) < maxLines {
			kept = append(kept, line)
		}
	}
	if len(kept) == 0 {
		return exit.Error()
	}
	return plain.Line(strings.Join(kept, "; "))
}

// lines splits output into its lines that are not empty.
func lines(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' })
}

// records splits the output of a command that was given -z.
func records(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

// reading returns a command whose standard input is these records, for git's -z.
func (c command) reading(records []string) command {
	c.stdin = strings.NewReader(strings.Join(records, "\x00") + "\x00")
	return c
}

// input is a standard input of the given lines.
func input(lines []string) io.Reader {
	return strings.NewReader(strings.Join(lines, "\n") + "\n")
}
