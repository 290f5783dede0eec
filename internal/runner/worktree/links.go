package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// link is something outside the tracked files that leads to them.
type link struct {
	// source is the symbolic link or the file that says so.
	source string
	// name is what a search of source's folder finds under it; it is empty if target itself is searched.
	name string
	// target is a path from the work tree's root; it is empty where source leads to untracked files.
	target string
}

// symlinks returns those in a folder, and in npm's scopes below it, that lead to tracked files.
func (t *Tree) symlinks(folder string) []link {
	return once(t, "symlinks "+folder, func() (links []link) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			source := filepath.Join(folder, entry.Name())
			if entry.Type() == fs.ModeSymlink {
				if target, ok := t.tracked(source); ok {
					links = append(links, link{source, entry.Name(), target})
				}
			} else if strings.HasPrefix(entry.Name(), "@") {
				for _, scoped := range t.symlinks(source) {
					links = append(links, link{scoped.source, entry.Name() + "/" + scoped.name, scoped.target})
				}
			}
		}
		return links
	})
}

// nodeLinks returns what `npm link` left where Node looks for the modules of a file or folder.
func (t *Tree) nodeLinks(from string) (links []link) {
	for folder := from; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		links = append(links, t.symlinks(filepath.Join(folder, "node_modules"))...)
	}
	return links
}

// sitePatterns find Python's folders of installed packages below a prefix.
var sitePatterns = []string{"lib/py*/*-packages", "local/lib/py*/*-packages", "versions/*/lib/py*/*-packages", "Library/Python/*/lib/python/site-packages"}

// mapped is a module and its path, as the import hooks of setuptools, Hatch, PDM and scikit-build list them.
var mapped = regexp.MustCompile(`['"]([\w.]+)['"][:,] ?['"](/[^'"]+)['"]`)

// editableInstalls returns the installs below a Python prefix that lead into the work tree.
func (t *Tree) editableInstalls(prefix string) []link {
	return once(t, "python "+prefix, func() (links []link) {
		for _, site := range sitePatterns {
			for _, pattern := range []string{"*.pth", "_*editable*.py"} {
				files, _ := fs.Glob(os.DirFS(prefix), site+"/"+pattern)
				for _, file := range files {
					links = append(links, t.readInstall(filepath.Join(prefix, file))...)
				}
			}
		}
		return links
	})
}

func (t *Tree) readInstall(file string) (links []link) {
	content, _ := os.ReadFile(file)
	for line := range strings.Lines(string(content)) {
		if target, ok := t.tracked(strings.TrimSpace(line)); ok {
			links = append(links, link{file, "", target})
		}
	}
	for _, match := range mapped.FindAllStringSubmatch(string(content), -1) {
		name, location := strings.ReplaceAll(match[1], ".", "/"), strings.TrimSuffix(match[2], "/__init__.py")
		if target, ok := t.tracked(location); ok && t.folders[target] {
			links = append(links, link{file, name, target})
		} else if target, ok := t.tracked(strings.TrimSuffix(location, ".py") + ".py"); ok {
			links = append(links, link{file, name + ".py", target})
		}
	}
	if len(links) == 0 && strings.Contains(string(content), t.root+"/") {
		links = []link{{source: file}}
	}
	// A package's link brings its modules with it.
	return slices.DeleteFunc(slices.Clone(links), func(inner link) bool {
		return slices.ContainsFunc(links, func(outer link) bool { return outer.name != "" && strings.HasPrefix(inner.name, outer.name+"/") })
	})
}
