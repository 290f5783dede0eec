// Package pins reads the versions that lock files pin, says which of them a commit
// changes, and rewrites those files to hold some back. It does no I/O.
package pins

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFile is the size of the largest file that is read.
const MaxFile = 64 << 20

// Kind is the family of tools that a dependency comes through.
type Kind string

// The kinds.
const (
	Submodule Kind = "submodule"
	Go        Kind = "go"
	Cargo     Kind = "cargo"
	NPM       Kind = "npm"
	Python    Kind = "python"
)

// Pin is a dependency at one version.
type Pin struct {
	// Name is the one by which the project asks for it, and Source that of what it gets, if that is another.
	Name, Source string
	Version      string
	// Revision is the commit or the ref in its repository, where the file gives one.
	Revision string
	// needs names the packages that it depends on, where the file says.
	needs []string
}

// Shown returns the version as people know it.
func (p Pin) Shown() string {
	revision := p.Revision
	if len(revision) >= 40 && strings.Trim(revision, "0123456789abcdef") == "" {
		revision = revision[:7]
	}
	if p.Version == "" || strings.Contains(p.Version, revision) {
		return cmp.Or(p.Version, revision)
	}
	return p.Version + "@" + revision
}

// Bump is a dependency whose pin has changed, in either direction.
type Bump struct {
	Kind     Kind
	From, To Pin
	// Files holds the paths of those that pin it, the topmost first.
	Files []string
}

// Change is what a commit did to a file or a submodule. Before or After is nil where that is absent.
type Change struct {
	Path string
	// Before and After hold the content, or a submodule's commit.
	Before, After []byte
	Submodule     bool
}

// format is one kind of file that pins versions.
type format struct {
	kind  Kind
	paths *regexp.Regexp
	read  func(content []byte) ([]Pin, error)
	// hold returns a file with the entries of some packages as an earlier one has them.
	hold func(now, before []byte, held func(name string) bool) ([]byte, error)
}

var formats = []format{goMod, cargoLock, packageLock, requirements, pyproject, poetryLock, uvLock, pdmLock, pylock, pipfileLock}

var (
	// foreign matches the folders whose files are other projects'.
	foreign = regexp.MustCompile(`(^|/)(vendor|node_modules|testdata)/`)
	unread  = named(`yarn\.lock|pnpm-lock\.yaml|bun\.lockb?|Gemfile\.lock|composer\.lock|gradle\.lockfile|packages\.lock\.json|Package\.resolved|mix\.lock|flake\.lock`)
)

// named matches the paths of the files with some names, in any folder.
func named(names string) *regexp.Regexp { return regexp.MustCompile(`(^|/)(` + names + `)$`) }

func formatOf(path string) (format, bool) {
	at := slices.IndexFunc(formats, func(f format) bool { return f.paths.MatchString(path) })
	if at < 0 || foreign.MatchString(path) {
		return format{}, false
	}
	return formats[at], true
}

// Reads says that a file may pin versions, or goes with one that does.
func Reads(path string) bool {
	_, pins := formatOf(path)
	return pins || (manifest.MatchString(path) || goSum.MatchString(path)) && !foreign.MatchString(path)
}

// Unread says that a file pins versions in a format that is not read.
func Unread(path string) bool { return unread.MatchString(path) && !foreign.MatchString(path) }

func text(content []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content) // What is not text, its reader refuses.
	return decoded
}

func (f format) pins(content []byte) ([]Pin, error) {
	switch {
	case content == nil:
		return nil, nil
	case len(content) > MaxFile:
		return nil, fmt.Errorf("it is larger than %d MiB", MaxFile>>20)
	}
	return f.read(text(content))
}

// Bumps returns the pins that a commit's changes move, each after those that it depends
// on, and an error for each file that cannot be read.
func Bumps(changes []Change) (bumps []Bump, unreadable []error) {
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return strings.Count(a.Path, "/") - strings.Count(b.Path, "/") })
	add := func(found []Bump, file string) {
		for _, b := range found {
			at := slices.IndexFunc(bumps, func(known Bump) bool { return known.Kind == b.Kind && b.Kind.same(known.To.Name, b.To.Name) })
			if at < 0 {
				at, bumps = len(bumps), append(bumps, b)
			}
			bumps[at].Files = append(bumps[at].Files, file)
		}
	}
	// A file that is new takes over from those that are gone: it was moved, or is another tool's.
	removed := map[Kind][]Pin{}
	for _, c := range changes {
		if f, ok := formatOf(c.Path); ok && c.After == nil {
			before, _ := f.pins(c.Before) // If it cannot be read, it hands nothing over.
			removed[f.kind] = append(removed[f.kind], before...)
		}
	}
	for _, c := range changes {
		f, ok := formatOf(c.Path)
		if c.Submodule {
			add([]Bump{{Kind: Submodule, From: Pin{Name: c.Path, Revision: string(c.Before)}, To: Pin{Name: c.Path, Revision: string(c.After)}}}, c.Path)
		}
		if !ok || c.Submodule || c.After == nil {
			continue
		}
		before, errBefore := f.pins(c.Before)
		after, errAfter := f.pins(c.After)
		if c.Before == nil {
			before = removed[f.kind]
		}
		switch {
		case errAfter != nil:
			unreadable = append(unreadable, fmt.Errorf("%s cannot be read: %w", c.Path, errAfter))
		case errBefore != nil:
			unreadable = append(unreadable, fmt.Errorf("%s cannot be read as it was before: %w", c.Path, errBefore))
		default:
			add(f.kind.compare(before, after), c.Path)
		}
	}
	return bumps, unreadable
}

// compare returns a bump for each package whose versions differ. Of several copies that do, it takes the first.
func (k Kind) compare(before, after []Pin) (bumps []Bump) {
	was, is := k.byName(before), k.byName(after)
	for _, name := range k.needsFirst(after, is) {
		old := was[name]
		if k == Go && old == nil {
			old = otherMajor(name, before, is)
		}
		gone, come := without(old, is[name]), without(is[name], old)
		if len(old) > 0 && len(gone)+len(come) > 0 {
			bumps = append(bumps, Bump{Kind: k, From: append(gone, old...)[0], To: append(come, is[name]...)[0]})
		}
	}
	return bumps
}

func (k Kind) byName(pins []Pin) map[string][]Pin {
	groups := map[string][]Pin{}
	for _, p := range pins {
		groups[k.key(p.Name)] = append(groups[k.key(p.Name)], p)
	}
	return groups
}

func without(pins, others []Pin) []Pin {
	return slices.DeleteFunc(slices.Clone(pins), func(p Pin) bool {
		return slices.ContainsFunc(others, func(o Pin) bool { return o.Version == p.Version && o.Revision == p.Revision })
	})
}

// needsFirst orders names so that any start of the list can be bumped without the rest.
func (k Kind) needsFirst(pins []Pin, groups map[string][]Pin) (names []string) {
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if name = k.key(name); seen[name] || groups[name] == nil {
			return
		}
		seen[name] = true
		for _, p := range groups[name] {
			for _, needed := range p.needs {
				visit(needed)
			}
		}
		names = append(names, name)
	}
	for _, p := range pins {
		visit(p.Name)
	}
	return names
}

var separators = regexp.MustCompile(`[-_.]+`)

// key is equal for the spellings of one package's name.
func (k Kind) key(name string) string {
	if k == Python || k == Cargo {
		return separators.ReplaceAllString(strings.ToLower(name), "-")
	}
	return name
}

func (k Kind) same(a, b string) bool { return k.key(a) == k.key(b) }

// Is says that a user's name means this dependency. For a Go module that may lack
// the major version, or be a path above it, as that of a repository with several.
func (b Bump) Is(name string) bool {
	return b.Kind == Go && b.IsRootOf(name) || slices.ContainsFunc(b.names(), func(own string) bool {
		return b.Kind.same(own, name) || b.Kind == Go && strings.HasPrefix(own, name+"/")
	})
}

func (b Bump) names() []string { return []string{b.To.Name, b.To.Source, b.From.Name, b.From.Source} }

// IsRootOf says that a user's name is that of this Go module itself, and of none above it.
func (b Bump) IsRootOf(name string) bool {
	return slices.ContainsFunc(b.names(), func(own string) bool { return own == name || withoutMajor(own) == name })
}

// usePython changes nothing outside the project. PYTHONPATH comes before whatever any installer then puts in place.
const usePython = `python3 -m pip install --no-deps --upgrade --target .bisectd-site "$BISECTD_DEPENDENCY" && ` +
	`echo "PYTHONPATH=$PWD/.bisectd-site${PYTHONPATH:+:$PYTHONPATH}" >>"$BISECTD_ENV"`

// Use returns a command that would have the project take the dependency from
// BISECTD_DEPENDENCY, or nothing where none is needed.
func (b Bump) Use() string {
	if b.Kind == Python {
		return usePython
	}
	return ""
}
