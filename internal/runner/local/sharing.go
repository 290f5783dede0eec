package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"maps"

	"bisectd/internal/git"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/filestat"
	"bisectd/internal/runner/outside"
	"bisectd/internal/runner/script"
)

// The files that say what has passed outside the checkouts.
const (
	// lastFile names who used a cache, a build command or the machine last.
	lastFile = "last"
	// productsFile lists, beside a cache, what the builds of its slot have written outside their checkouts.
	productsFile = "products"
	// buildsFile lists, for a builder, when each of its builds began and ended.
	buildsFile = "builds"
	// sharedFile or privateFile says whether a job's attempts write where every slot does.
	sharedFile  = "shared"
	privateFile = "private"
)

// process tells this process from earlier ones, between which the user may have built anything.
var process = rand.Text()

// sharing is what an attempt has in common with those at other trees: its cache, the
// places outside the checkout that its job names, and the rest of the machine.
type sharing struct {
	// dir is the runner's folder.
	dir string
	// builder begins the name of the cache of each slot.
	builder string
	cache   *lease
	launch  runner.Launch
	env     attempt.Variables
	// The locks by which attempts that write to one place wait for each other.
	jobTurn, cargoTurn turn
}

func (r *Runner) sharing(launch runner.Launch, f family, cache *lease) *sharing {
	env := slices.Concat(r.environ, launch.Order.Env, []string{"BISECTD_CACHE=" + cache.join(contentDir)})
	return &sharing{dir: r.dir, builder: f.builder, cache: cache, launch: launch, env: env}
}

// places returns the cache and what the job names outside the checkout, less
// folders so wide that everything writes there.
func (s *sharing) places(checkout string, more ...string) []string {
	return outside.Places(s.launch.Order, checkout, s.cache.join(contentDir), s.dir, s.env, more...)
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
	return true, errors.Join(os.MkdirAll(folder, 0o777), overwrite(path, who))
}

// overwrite is for notes that every attempt writes. A file that is emptied first, ext4 writes to the disk at once.
func overwrite(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Truncate(int64(len(text))), file.Close())
}

// products is what a build left outside its checkout.
type products struct {
	// Files holds fingerprints by path. Those that earlier builds wrote are among them, since a
	// build leaves a file alone that is already as it should be.
	Files map[string]string `json:"files,omitempty"`
	// Inputs holds those of the files outside that it was made from.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Unseen says that there may be other products: it built an image, published to Maven's repository, or left nothing in the checkout.
	Unseen bool `json:"unseen,omitempty"`
	// Shared says that they lie where every slot writes.
	Shared bool `json:"shared,omitempty"`
	// Cached says that it wrote to the cache, which its runs had no use for.
	Cached bool `json:"cached,omitempty"`
	// Places is where they were looked for, and Conditions those of the runs that named them.
	Places     []string `json:"places,omitempty"`
	Conditions string   `json:"conditions,omitempty"`
}

func (p products) none() bool { return len(p.Files) == 0 && !p.Unseen }

// findProducts looks at what the build that began at start has done, and ends its turn if it keeps apart.
// The build has made these paths in the checkout.
func (s *sharing) findProducts(checkout string, start time.Time, exported, made []string) (products, error) {
	order, cache := s.launch.Order, s.cache.join(contentDir)
	unique, leftSomething := outside.NamesByCommit(order, checkout), slices.ContainsFunc(made, outside.MayBeProduct)
	stored := !unique && outside.Publishes(order, checkout)
	found := products{Files: map[string]string{}, Unseen: stored || !leftSomething && !unique, Places: s.places(checkout), Conditions: s.launch.Conditions}

	files := outside.FilesIn(cache)
	if s.aloneSince(start) {
		places := s.places(checkout, outside.Values(exported)...)
		files = append(outside.FilesIn(places...), outside.Installed(s.env, places)...)
	}
	listed, _ := os.ReadFile(s.cache.join(productsFile))
	paths, shared := strings.Split(string(listed), "\x00"), stored
	for _, f := range files {
		if f.ChangedAfter(start) {
			paths = append(paths, f.Path)
			shared = shared || !outside.Within(f.Path, cache) && !strings.Contains(f.Path, order.Commit[:7]) && !strings.Contains(f.Path, order.Tree[:7])
		}
	}
	paths = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(paths))), func(path string) bool {
		if mark := outside.Fingerprint(path); mark != "" {
			found.Files[path] = mark
		}
		return found.Files[path] == ""
	})
	if len(found.Files) > 0 && s.runsWithoutCache(checkout, exported, made) {
		maps.DeleteFunc(found.Files, func(path, _ string) bool { return outside.Within(path, cache) })
		found.Cached = len(found.Files) < len(paths)
	}
	found.Shared, found.Inputs = shared, outside.Inputs(order, checkout, cache, s.dir, s.env, start)
	builds := s.folder("builds", s.builder)
	return found, errors.Join(
		os.WriteFile(s.cache.join(productsFile), []byte(strings.Join(paths, "\x00")), 0o666),
		os.MkdirAll(builds, 0o777),
		appendTo(filepath.Join(builds, buildsFile), fmt.Appendln(nil, start.UnixNano(), time.Now().UnixNano())),
		s.noteVerdict(shared),
	)
}

// noteVerdict records whether the job's builds write where every slot does, and ends its turn if not.
func (s *sharing) noteVerdict(shared bool) error {
	verdict := filepath.Join(s.jobFolder(), privateFile)
	if shared {
		verdict = filepath.Join(s.jobFolder(), sharedFile)
	}
	var err error
	if !filestat.Exists(verdict) {
		err = os.WriteFile(verdict, nil, 0o666)
	}
	if s.jobTurn.alone && s.private() {
		s.jobTurn.share()
	}
	return err
}

// runsWithoutCache says that a run starts a program which its build made in the checkout, and that
// nothing leads from there to the cache. What the build left in the cache is then no product.
func (s *sharing) runsWithoutCache(checkout string, exported, made []string) bool {
	const largestProgram = 512 << 20
	order, cache := s.launch.Order, s.cache.join(contentDir)
	leads := func(text string) bool {
		return strings.Contains(text, "BISECTD_CACHE") || strings.Contains(text, cache)
	}
	run := outside.RunText(order, checkout)
	if slices.ContainsFunc(slices.Concat([]string{run}, exported, order.Env), leads) {
		return false
	}
	named, startsOne := map[string]bool{}, false
	for _, word := range script.Words(run) {
		named[filepath.Join(checkout, word.Text)] = true
	}
	for _, name := range made {
		for _, f := range outside.FilesIn(filepath.Join(checkout, name)) {
			if target, _ := os.Readlink(f.Path); leads(target) {
				return false
			}
			if !named[f.Path] {
				continue
			}
			if f.Size > largestProgram || f.Links > 1 {
				return false
			}
			if content, err := os.ReadFile(f.Path); err != nil || leads(string(content)) {
				return false
			}
			startsOne = startsOne || f.Executable || git.IsBinary(f.Path)
		}
	}
	return startsOne
}

// replaced says that a build's products outside the checkout may be another tree's by now.
func (s *sharing) replaced(built state, checkout string, otherBuilt, otherInSlot bool) bool {
	p, places := built.Outside, s.places(checkout)
	if len(p.Files) > 0 && !slices.Equal(p.Places, places) || p.Conditions != s.launch.Conditions && s.overlooked(built, checkout, places) {
		return true
	}
	onlyInCache := len(p.Files) > 0 && s.private()
	if p.Unseen && (onlyInCache && otherInSlot || !onlyInCache && otherBuilt) {
		return true
	}
	return outside.Changed(p.Files)
}

// overlooked says that these runs may use a product outside the checkout, which those that it was built for did not name.
func (s *sharing) overlooked(built state, checkout string, places []string) bool {
	order, p := s.launch.Order, built.Outside
	if p.Cached && !s.runsWithoutCache(checkout, built.BuildEnv, built.made()) ||
		!p.Unseen && outside.Publishes(order, checkout) && !outside.NamesByCommit(order, checkout) {
		return true
	}
	listed, _ := os.ReadFile(filepath.Join(s.folder("builds", s.builder), buildsFile))
	duringBuild := func(f outside.File) bool {
		for line := range strings.Lines(string(listed)) {
			var began, ended int64
			if n, _ := fmt.Sscan(line, &began, &ended); n == 2 && f.ChangedAfter(time.Unix(0, began)) && f.Changed.UnixNano() <= ended {
				return true
			}
		}
		return false
	}
	unseen := slices.DeleteFunc(slices.Clone(places), func(place string) bool {
		return slices.Contains(p.Places, place) || outside.Within(place, s.cache.path)
	})
	return slices.ContainsFunc(outside.FilesIn(unseen...), func(f outside.File) bool {
		return f.ChangedAfter(built.Began) && (f.Executable && git.IsBinary(f.Path) || duringBuild(f))
	})
}
