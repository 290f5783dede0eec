package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	// binVariable names the one folder of programs to use.
	binVariable = "BISECTD_POSTGRES_BIN"
	// OldestMajor is the oldest Postgres that bisectd's SQL is written for.
	OldestMajor = 14
)

var serverPrograms = []string{"postgres", "initdb"}

// usualPlaces are where packages put programs that are not on the PATH.
var usualPlaces = []string{
	"/usr/lib/postgresql/*/bin",         // Debian, Ubuntu
	"/usr/pgsql-*/bin",                  // Red Hat
	"/usr/lib/postgresql[0-9]*/bin",     // SUSE
	"/usr/libexec/postgresql*",          // Alpine
	"/opt/homebrew/opt/postgresql*/bin", // Homebrew
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
	"/usr/local/pgsql/bin", // built from source
}

// Binaries is a folder of Postgres programs.
type Binaries struct {
	Dir   string
	Major int
}

func (b Binaries) program(name string) string { return filepath.Join(b.Dir, name) }

// obtain returns the server's programs for data of a major version, or the
// newest for 0. It downloads them if none are installed.
func obtain(ctx context.Context, as account, major int, progress io.Writer) (Binaries, error) {
	found := survey(ctx, as, serverPrograms...)
	if b, ok := found.pick(major); ok || ctx.Err() != nil {
		return b, ctx.Err()
	}
	if err := found.refuseDownload(major); err != nil {
		return Binaries{}, err
	}
	b, err := download(ctx, as, major, progress, serverPrograms...)
	if err != nil && ctx.Err() == nil {
		return b, fmt.Errorf("%s, and the download failed: %w; %s", found.lack(major), err, installAdvice(major))
	}
	return b, err
}

// installations is what a search for some programs has found.
type installations struct {
	usable []Binaries // newest first
	faults []error    // why the others do not run
}

// survey finds the folders that hold all the programs, and asks the first
// program in each for its version.
func survey(ctx context.Context, as account, programs ...string) installations {
	var found installations
	var seen []string
	for _, place := range places() {
		path, err := filepath.EvalSymlinks(filepath.Join(place, programs[0]))
		// Debian links its clients to one script that picks a version.
		if err != nil || filepath.Base(path) != programs[0] || slices.Contains(seen, path) {
			continue
		}
		seen = append(seen, path)
		if b, err := probe(ctx, as, filepath.Dir(path), programs...); err != nil {
			found.faults = append(found.faults, err)
		} else {
			found.usable = append(found.usable, b)
		}
	}
	slices.SortStableFunc(found.usable, func(a, b Binaries) int { return cmp.Compare(b.Major, a.Major) })
	return found
}

func places() []string {
	if dir := os.Getenv(binVariable); dir != "" {
		dir, _ = filepath.Abs(dir)
		return []string{dir, filepath.Join(dir, "bin")}
	}
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if conda := os.Getenv("CONDA_PREFIX"); conda != "" {
		dirs = append(dirs, filepath.Join(conda, "bin"))
	}
	for _, pattern := range usualPlaces {
		matches, _ := filepath.Glob(pattern)
		dirs = append(dirs, matches...)
	}
	dirs = append(dirs, downloaded()...)
	// The working folder is often a checkout, whose programs are not trusted.
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

var versionLine = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// probe checks that dir holds the programs, and that the account can run them.
func probe(ctx context.Context, as account, dir string, programs ...string) (Binaries, error) {
	b := Binaries{Dir: dir}
	for _, name := range programs {
		if _, err := os.Stat(b.program(name)); err != nil {
			return b, fmt.Errorf("%s has no %s", dir, name)
		}
	}
	output, err := as.command(ctx, b.program(programs[0]), "--version").CombinedOutput()
	version := versionLine.FindSubmatch(output)
	switch {
	case as.other != nil && (errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.EINVAL)):
		return b, errCannotSwitch
	case as.other != nil && errors.Is(err, syscall.EACCES):
		return b, fmt.Errorf("%s is closed to user %d, who runs Postgres for root", dir, as.other.Uid)
	case err != nil:
		return b, fmt.Errorf("%s does not run: %s", b.program(programs[0]), complaint(string(output), err))
	case version == nil:
		return b, fmt.Errorf("%s names no Postgres version", b.program(programs[0]))
	}
	b.Major, err = strconv.Atoi(string(version[1]))
	return b, err
}

// pick returns the programs of a major version, or the newest for 0.
func (found installations) pick(major int) (Binaries, bool) {
	for _, b := range found.usable {
		if b.Major == major || major == 0 && b.Major >= OldestMajor {
			return b, true
		}
	}
	return Binaries{}, false
}

// refuseDownload says why no download can stand in for what is missing, or is nil.
func (found installations) refuseDownload(major int) error {
	if slices.Contains(found.faults, errCannotSwitch) {
		return errCannotSwitch
	}
	if dir := os.Getenv(binVariable); dir != "" {
		return fmt.Errorf("with %s=%s, %s; point it at the postgres and initdb of that version, or unset it", binVariable, dir, found.lack(major))
	}
	if _, ok := pinnedFor(major); !ok {
		return fmt.Errorf("%s; %s", found.lack(major), installAdvice(major))
	}
	return nil
}

// lack says what is missing, and why what was found does not do.
func (found installations) lack(major int) string {
	lack := fmt.Sprintf("no Postgres %d or later was found", OldestMajor)
	if major != 0 {
		lack = fmt.Sprintf("the data needs Postgres %d, and none was found", major)
	}
	return lack + found.others()
}

func (found installations) others() string {
	var others []string
	for _, fault := range found.faults {
		others = append(others, fault.Error())
	}
	for _, b := range found.usable {
		others = append(others, fmt.Sprintf("%s is version %d", b.Dir, b.Major))
	}
	if len(others) == 0 {
		return ""
	}
	return " (" + strings.Join(others, "; ") + ")"
}

func installAdvice(major int) string {
	if major == 0 {
		return "install it (apt install postgresql, dnf install postgresql-server, brew install postgresql), or use --database-url"
	}
	return fmt.Sprintf("install it (apt install postgresql-%[1]d, dnf install postgresql%[1]d-server, brew install postgresql@%[1]d), or set %s", major, binVariable)
}
