package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"

	"bisectd/internal/plain"
)

// eachSubmodule calls visit with the checkout that each submodule should be.
// A submodule has a mirror of its own, so it is fetched once and not for
// every candidate.
func (c checkout) eachSubmodule(ctx context.Context, visit func(checkout) error) error {
	if !c.mayHaveSubmodules() {
		return nil
	}
	declared, err := c.declaredSubmodules(ctx)
	if err != nil {
		return err
	}
	for _, module := range declared {
		at, err := CleanPath(module.Option("path"))
		if err != nil {
			continue
		}
		need := c.needOf(ctx, module, at)
		if need == switchedOff {
			continue
		}
		link, err := c.find(ctx, c.tree, at)
		if err != nil {
			return err
		}
		if link.mode != submoduleMode || !isFolder(filepath.Join(c.path, at)) { // A sparse checkout may leave it out.
			continue
		}
		sub, err := c.openSubmodule(ctx, c.submoduleLocations(ctx, module, at), at, link.hash, need)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && need == optional:
			continue
		case err != nil:
			return fmt.Errorf("cannot check out the submodule %q at %s: %w; if it is not needed, run git config %ssubmodule.%s.active false",
				at, plain.Short(link.hash), err, map[bool]string{false: "--global "}[c.local()], module.Name)
		}
		sub.uninitialised = need == optional
		if err := errors.Join(visit(sub), c.register(module.Name, sub)); err != nil {
			return err
		}
	}
	return nil
}

// eachFilledSubmodule passes over those that were left empty, or whose .git a run has spoiled.
func (c checkout) eachFilledSubmodule(ctx context.Context, visit func(checkout) error) error {
	return c.eachSubmodule(ctx, func(sub checkout) error {
		if !sub.isFilled(".") {
			return nil
		}
		return visit(sub)
	})
}

// filledSubmodules returns the paths of the submodules of a tree that the checkout holds.
func (c checkout) filledSubmodules(ctx context.Context, tree string) (paths []string) {
	if !c.mayHaveSubmodules() {
		return nil
	}
	c.tree = tree
	declared, _ := c.declaredSubmodules(ctx) // It then filled none.
	for _, module := range declared {
		if at, err := CleanPath(module.Option("path")); err == nil && c.isFilled(at) {
			paths = append(paths, at)
		}
	}
	return paths
}

func (c checkout) mayHaveSubmodules() bool {
	return c.source.Sparse != "" || isPresent(filepath.Join(c.path, ".gitmodules"))
}

func (c checkout) isFilled(at string) bool {
	return isPresent(filepath.Join(c.path, at, ".git", recordFile))
}

func (c checkout) isSubmodule(ctx context.Context, at string) bool {
	link, _ := c.find(ctx, c.tree, at) // What cannot be read is none.
	return link.mode == submoduleMode
}

// need says what becomes of a submodule.
type need int

const (
	// switchedOff is left empty.
	switchedOff need = iota
	// optional was never initialised in the user's clone, and is left empty if it cannot be had.
	optional
	required
)

func (c checkout) needOf(ctx context.Context, module *config.Subsection, at string) need {
	if module.Name == DependencyFolder {
		return required
	}
	s := c.setup(ctx)
	get := func(key string) string { return s.get("submodule." + module.Name + "." + key) }
	active, update := get("active"), cmp.Or(get("update"), module.Option("update"))
	if !c.local() {
		active, _ = c.git(ctx, "config", "--get", "submodule."+module.Name+".active") // It is mostly unset.
	}
	off := update == "none" || slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(active))
	clone := c.local() && isPresent(filepath.Join(c.source.Location, ".git"))
	populated := clone && isPresent(filepath.Join(c.source.Location, at, ".git"))
	switch {
	case off && !populated:
		return switchedOff
	case off, c.uninitialised, clone && !populated:
		return optional
	}
	return required
}

func (c checkout) declaredSubmodules(ctx context.Context) (config.Subsections, error) {
	file, err := c.find(ctx, c.tree, ".gitmodules")
	if err != nil || file.hash == "" {
		return nil, err
	}
	content, err := c.read(ctx, plumbing.BlobObject, file.hash)
	if err != nil {
		return nil, err
	}
	modules := config.New()
	if err := config.NewDecoder(bytes.NewReader(content)).Decode(modules); err != nil {
		return nil, fmt.Errorf("cannot read .gitmodules of %s: %w", plain.Short(c.head), err)
	}
	return modules.Section("submodule").Subsections, nil
}

// submoduleLocations returns where a submodule may be had, the best first: the
// user's own copy needs no network, and has commits that were never pushed.
func (c checkout) submoduleLocations(ctx context.Context, module *config.Subsection, at string) []string {
	if module.Name == DependencyFolder {
		return []string{c.source.Dependency}
	}
	var locations []string
	s := c.setup(ctx)
	if own := filepath.Join(c.source.Location, at); c.local() && isPresent(filepath.Join(own, ".git")) {
		locations = append(locations, own)
	}
	// git keeps that copy when the submodule is moved, removed or deinitialised.
	if objects, err := os.ReadFile(filepath.Join(c.dir, sourceObjectsFile)); err == nil && filepath.IsLocal(module.Name) {
		if kept := filepath.Join(string(objects), "..", "modules", module.Name); isPresent(filepath.Join(kept, "HEAD")) {
			locations = append(locations, kept)
		}
	}
	if configured := s.get("submodule." + module.Name + ".url"); configured != "" {
		locations = append(locations, configured)
	}
	declared := module.Option("url")
	if strings.HasPrefix(declared, "./") || strings.HasPrefix(declared, "../") {
		return append(locations, joinLocation(cmp.Or(s.url, c.source.Location), declared))
	}
	// A repository from elsewhere must not name folders of this machine.
	if onThisMachine(c.source.Location) || !onThisMachine(declared) {
		locations = append(locations, declared)
	}
	return locations
}

func onThisMachine(location string) bool {
	return !IsURL(location) || strings.HasPrefix(strings.ToLower(location), "file:")
}

// joinLocation resolves a relative submodule URL. It never leaves the host.
func joinLocation(base, relative string) string {
	if scheme, rest, ok := strings.Cut(base, "://"); ok {
		host, folder, _ := strings.Cut(rest, "/")
		return scheme + "://" + host + path.Join("/", folder, relative)
	}
	if host, folder, _ := strings.Cut(base, ":"); IsURL(base) {
		return host + ":" + path.Join(folder, relative)
	}
	return filepath.Join(base, relative)
}

var errNoLocation = errors.New("its URL is missing, or names a folder of this machine")

// unreachableLifetime is how long an optional submodule that could not be fetched is left
// alone, so that every run does not wait for its host.
const unreachableLifetime = time.Hour

func (c checkout) openSubmodule(ctx context.Context, locations []string, at, commit string, need need) (checkout, error) {
	err := errNoLocation
	for _, location := range locations {
		if location == "" {
			continue
		}
		source := c.sourceBeside(ctx, location)
		if when, failed := c.unreachable.Load(source); failed && need == optional && time.Since(when.(time.Time)) < unreachableLifetime {
			continue
		}
		var m *Mirror
		if m, err = c.mirrors.Open(ctx, source); err != nil {
			if ctx.Err() == nil {
				c.unreachable.Store(source, time.Now())
			}
			continue
		}
		var sub checkout
		if sub, err = m.newCheckout(ctx, filepath.Join(c.path, at), commit, ""); err == nil {
			return sub, nil
		}
	}
	// Not wrapped: the fault is not that of whoever asked for the checkout.
	return checkout{}, cmp.Or(ctx.Err(), errors.New(err.Error()))
}

func sameHost(a, b string) bool {
	first, errFirst := url.Parse(Redact(a))
	second, errSecond := url.Parse(Redact(b))
	return errFirst == nil && errSecond == nil && first.Host != "" && first.Scheme == second.Scheme && first.Host == second.Host
}

// register tells the checkout's own git of a submodule, so that a build which
// runs git submodule update finds nothing to do.
func (c checkout) register(name string, sub checkout) error {
	content, err := os.ReadFile(c.gitPath("config"))
	if err != nil {
		return err
	}
	var section bytes.Buffer
	if err := config.NewEncoder(&section).Encode(config.New().SetOption("submodule", name, "url", sub.dir)); err != nil {
		return err
	}
	if bytes.Contains(content, section.Bytes()) {
		return nil
	}
	return os.WriteFile(c.gitPath("config"), append(content, section.Bytes()...), 0o644)
}
