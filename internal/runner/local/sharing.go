package local

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"bisectd/internal/pause"
	"bisectd/internal/runner"
)

// The files that say what has passed outside the checkouts.
const (
	// lastFile names who used a cache, a build command or the machine last.
	lastFile = "last"
	// productsFile lists, beside a cache, what the builds of its slot have written outside their checkouts.
	productsFile = "products"
	// sharedFile or privateFile says whether a job's builds write where every slot does.
	sharedFile  = "shared"
	privateFile = "private"
)

const turnPoll = 20 * time.Millisecond

// process tells this process from earlier ones, between which the user may have built anything.
var process = rand.Text()

var (
	imageBuild = regexp.MustCompile(`\b(docker|podman|buildah|nerdctl)\b[^\n;&|]*\s(build|bake|bud)\b`)
	// namedByCommit matches a path or a tag that no other commit shares.
	namedByCommit = regexp.MustCompile(`[\w}][:/_.-]\$[{(]?BISECTD_(COMMIT|TREE)`)
)

// sharing is what an attempt has in common with those at other trees: its cache, the
// places outside the checkout that its job names, and the rest of the machine.
type sharing struct {
	// dir is the runner's folder.
	dir    string
	cache  *lease
	launch runner.Launch
	env    variables
	// The locks by which attempts that build into one place wait for each other.
	buildTurn, cargoTurn *lockedFolder
}

func (r *Runner) sharing(launch runner.Launch, cache *lease) *sharing {
	env := slices.Concat(r.environ, launch.Order.Env, []string{"BISECTD_CACHE=" + cache.join(contentDir)})
	return &sharing{dir: r.dir, cache: cache, launch: launch, env: env}
}

// places returns the cache and what the job names outside the checkout, less
// folders so wide that everything writes there.
func (s *sharing) places(checkout string, more ...string) []string {
	cache := s.cache.join(contentDir)
	places := []string{cache}
	for _, path := range append(namedPaths(s.launch.Order, checkout, s.env), more...) {
		path = filepath.Clean(path)
		wide := systemPath.MatchString(path) || within(s.dir, path) || path == filepath.Clean(s.env.get("HOME")) || path == filepath.Clean(s.env.get("TMPDIR"))
		if filepath.IsAbs(path) && !wide && (within(path, cache) || !within(path, s.dir)) {
			places = append(places, path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(places)))
}

// folder is where attempts meet that have something in common.
func (s *sharing) folder(parts ...string) string {
	return filepath.Join(s.dir, sharedDir, key(parts...))
}

func (s *sharing) jobFolder() string { return s.folder("conditions", s.launch.Conditions) }

// follows records who uses what a folder stands for, and says whether another did last.
func follows(folder, who string) (bool, error) {
	path, who := filepath.Join(folder, lastFile), process+" "+who
	if last, _ := os.ReadFile(path); string(last) == who {
		return false, nil
	}
	return true, errors.Join(os.MkdirAll(folder, 0o777), os.WriteFile(path, []byte(who), 0o666))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// awaitBuildTurn waits for the job's other attempts unless their builds are known to keep apart.
// So its first build runs alone, and shows whether they do.
func (s *sharing) awaitBuildTurn(ctx context.Context) (err error) {
	s.buildTurn, err = awaitTurn(ctx, s.jobFolder(), func() bool { return s.launch.Order.Build != "" && !s.private() })
	return err
}

func (s *sharing) private() bool {
	return exists(filepath.Join(s.jobFolder(), privateFile)) && !exists(filepath.Join(s.jobFolder(), sharedFile))
}

// awaitCargoTurn waits until no other attempt uses Cargo's target folder. Cargo's own
// lock is not enough, since it is given up before the tests run.
func (s *sharing) awaitCargoTurn(ctx context.Context, checkout string) (err error) {
	order, target := s.launch.Order, cargoTarget(checkout, s.env)
	s.cargoTurn, err = awaitTurn(ctx, s.folder("cargo", target), func() bool {
		return target != "" && (exists(filepath.Join(checkout, "Cargo.toml")) ||
			strings.Contains(strings.ToLower(script(checkout, append([]string{order.Build, order.Setup}, order.Command...)...)), "cargo"))
	})
	return err
}

// awaitTurn locks a folder, unless that ceases to be needed.
func awaitTurn(ctx context.Context, folder string, needed func() bool) (*lockedFolder, error) {
	for needed() {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return nil, err
		}
		if turn, err := lockFolder(folder); !errors.Is(err, errBusy) && !errors.Is(err, fs.ErrNotExist) {
			if err == nil && !needed() {
				turn.unlock()
				break
			}
			return turn, err
		}
		if !pause.For(ctx, turnPoll) {
			return nil, context.Cause(ctx)
		}
	}
	return nil, nil //nolint:nilnil // No turn is needed.
}

func endTurn(turn **lockedFolder) {
	if *turn != nil {
		(*turn).unlock()
		*turn = nil
	}
}

// aloneSince says that no attempt of another slot can have written anything.
func (s *sharing) aloneSince(start time.Time) bool {
	slots, _ := filepath.Glob(filepath.Join(s.dir, cachesDir, key(s.launch.Conditions)+"-*"))
	return s.buildTurn != nil || s.cargoTurn != nil || !slices.ContainsFunc(slots, func(slot string) bool {
		return slot != s.cache.path && (holderOf(slot) != "" || !modified(filepath.Join(slot, holderFile)).Before(start))
	})
}

// products is what a build left outside its checkout.
type products struct {
	// Files holds fingerprints by path. Those that earlier builds wrote are among them, since a
	// build leaves a file alone that is already as it should be.
	Files map[string]string `json:"files,omitempty"`
	// Unseen says that there may be others: it built an image, or left nothing in the checkout.
	Unseen bool `json:"unseen,omitempty"`
	// Places is a digest of where they were looked for.
	Places string `json:"places"`
}

// findProducts looks at what the build that began at start has done, and ends its turn if it keeps apart.
func (s *sharing) findProducts(checkout string, start time.Time, exported []string, leftSomething bool) (products, error) {
	order, cache := s.launch.Order, s.cache.join(contentDir)
	build := script(checkout, order.Build)
	unique := namedByCommit.MatchString(build)
	image := imageBuild.MatchString(build) && !unique
	found := products{Files: map[string]string{}, Unseen: image || !leftSomething && !unique, Places: key(s.places(checkout)...)}

	files := filesIn(cache)
	if s.aloneSince(start) {
		files = filesIn(s.places(checkout, values(exported)...)...)
		for _, path := range installedFiles(s.env) {
			if f, ok := statFile(path); ok {
				files = append(files, f)
			}
		}
	}
	listed, _ := os.ReadFile(s.cache.join(productsFile))
	paths, shared := strings.Split(string(listed), "\x00"), image
	for _, f := range files {
		if f.changedAfter(start) {
			paths = append(paths, f.path)
			shared = shared || !within(f.path, cache) && !strings.Contains(f.path, order.Commit[:7]) && !strings.Contains(f.path, order.Tree[:7])
		}
	}
	paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
		if mark := fingerprint(path); mark != "" {
			found.Files[path] = mark
		}
		return found.Files[path] == ""
	})
	verdict := privateFile
	if shared {
		verdict = sharedFile
	}
	err := errors.Join(
		os.WriteFile(s.cache.join(productsFile), []byte(strings.Join(paths, "\x00")), 0o666),
		os.MkdirAll(s.jobFolder(), 0o777),
		os.WriteFile(filepath.Join(s.jobFolder(), verdict), nil, 0o666),
	)
	if s.private() {
		endTurn(&s.buildTurn)
	}
	return found, err
}

// replaced says that a build's products outside the checkout may be another tree's by now.
func (s *sharing) replaced(p products, checkout string, otherBuilt, otherInSlot bool) bool {
	if len(p.Files) > 0 && p.Places != key(s.places(checkout)...) {
		return true
	}
	onlyInCache := len(p.Files) > 0 && s.private()
	if p.Unseen && (onlyInCache && otherInSlot || !onlyInCache && otherBuilt) {
		return true
	}
	for path, mark := range p.Files {
		if fingerprint(path) != mark {
			return true
		}
	}
	return false
}
