package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/runner/executor"
)

var (
	// absolutePath is one in a list, or in flags such as -I/src and --require=/src/hook.js.
	absolutePath = regexp.MustCompile(`(^|[:;,= ]|(?:^| )-[A-Za-z])(/[^:;, ]*)`)
	// installsItself is a command that replaces the install with one of the checkout.
	installsItself = regexp.MustCompile(`(?m)\bpip\S* install\b[^\n;&|]* ['"]?\.([['"; ]|$)`)
	searchPath     = regexp.MustCompile(`PATH$|^(PERL5?|RUBY)LIB$`)
)

// redirection points one attempt's variables at its checkout.
type redirection struct {
	tree     *Tree
	place    executor.Place
	commands commands
	// leads holds all that was seen to lead into the work tree, whether or not it was changed.
	leads []string
	// untracked holds the paths from the root that the commands reach through a variable which was changed.
	untracked []string
}

// variables returns them with each tracked path replaced by the checkout's.
func (r *redirection) variables(variables []string) ([]string, error) {
	variables = slices.Clone(variables)
	for i, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.Contains(value, "/") || slices.Contains([]string{"HOME", "PWD", "OLDPWD", "_"}, name) {
			continue
		}
		// Another work tree may be named on purpose, as a baseline.
		if r.tree.secondary && !searchPath.MatchString(name) {
			continue
		}
		pointed := r.value(name, value)
		if pointed != value {
			r.leads = append(r.leads, "$"+name)
			r.noteUntracked(name, value)
		}
		if searchPath.MatchString(name) {
			var links []link
			for _, folder := range filepath.SplitList(value) {
				if _, own := r.tree.tracked(folder); filepath.IsAbs(folder) && !own {
					links = append(links, r.tree.symlinks(folder)...)
				}
			}
			var err error
			if pointed, err = r.before(name, pointed, links); err != nil {
				return nil, err
			}
		}
		variables[i] = name + "=" + pointed
	}
	return variables, nil
}

func (r *redirection) value(name, value string) string {
	if _, ok := r.tree.tracked(value); ok && r.commands.onlyForUntracked(r.tree, name, value) {
		return value
	}
	// A path may hold spaces, so a list is tried before words are.
	entries := filepath.SplitList(value)
	for i, entry := range entries {
		if entries[i] = r.path(entry); entries[i] == entry && !exists(entry) {
			entries[i] = absolutePath.ReplaceAllStringFunc(entry, func(match string) string {
				parts := absolutePath.FindStringSubmatch(match)
				return parts[1] + r.path(parts[2])
			})
		}
	}
	return strings.Join(entries, string(filepath.ListSeparator))
}

// path returns the checkout's counterpart of a tracked path. A file that the checkout lacks stays, as a script does.
func (r *redirection) path(absolute string) string {
	name, ok := r.tree.tracked(absolute)
	counterpart := filepath.Join(r.place.Dir, name)
	if !ok || !r.tree.folders[name] && !exists(counterpart) {
		return absolute
	}
	if strings.HasSuffix(absolute, "/") {
		counterpart += "/"
	}
	return counterpart
}

// before returns a search path that finds the checkout's files before it finds the links to the work tree's.
func (r *redirection) before(variable, list string, links []link) (string, error) {
	var first []string
	for _, l := range links {
		r.leads = append(r.leads, l.source)
		if l.target == "" {
			continue
		}
		folder := filepath.Join(r.place.Dir, l.target)
		if l.name != "" {
			counterpart := folder
			folder = filepath.Join(r.place.Scratch, "links", variable)
			twin := filepath.Join(folder, l.name)
			if err := os.MkdirAll(filepath.Dir(twin), 0o777); err != nil {
				return "", err
			}
			if err := os.Symlink(counterpart, twin); err != nil && !errors.Is(err, fs.ErrExist) {
				return "", err
			}
		}
		if !slices.Contains(first, folder) {
			first = append(first, folder)
		}
	}
	if list != "" {
		first = append(first, list)
	}
	return strings.Join(first, string(filepath.ListSeparator)), nil
}

// pythonInstalls returns those of every Python that the attempt may start.
func (r *redirection) pythonInstalls(getenv func(string) string) (links []link) {
	if installsItself.MatchString(r.commands.text) {
		return nil
	}
	home := getenv("HOME")
	prefixes := []string{getenv("VIRTUAL_ENV"), getenv("CONDA_PREFIX"), getenv("UV_PROJECT_ENVIRONMENT"), getenv("PYTHONUSERBASE"), home, filepath.Join(home, ".local")}
	for _, folder := range filepath.SplitList(getenv("PATH")) {
		prefixes = append(prefixes, filepath.Dir(filepath.Clean(folder)))
	}
	for _, name := range r.commands.words {
		if prefix, _, ok := strings.Cut(name, "/bin/"); ok {
			prefixes = append(prefixes, strings.TrimPrefix(prefix, "#!"))
		}
	}
	for i, prefix := range prefixes {
		if filepath.IsAbs(prefix) && slices.Index(prefixes, prefix) == i {
			links = append(links, r.tree.pythonInstalls(prefix)...)
		}
	}
	return links
}
