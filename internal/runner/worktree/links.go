package worktree

import (
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path"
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

// pythonInstalls returns the installs below a Python prefix that lead into the work tree, or were copied from it.
func (t *Tree) pythonInstalls(prefix string) []link {
	return once(t, "python "+prefix, func() (links []link) {
		for _, site := range sitePatterns {
			for _, pattern := range []string{"*.pth", "_*editable*.py"} {
				files, _ := fs.Glob(os.DirFS(prefix), site+"/"+pattern)
				for _, file := range files {
					links = append(links, t.readInstall(filepath.Join(prefix, file))...)
				}
			}
			origins, _ := fs.Glob(os.DirFS(prefix), site+"/*.dist-info/direct_url.json")
			for _, file := range origins {
				links = append(links, t.readCopy(filepath.Dir(filepath.Join(prefix, file)))...)
			}
		}
		return links
	})
}

func (t *Tree) readInstall(file string) (links []link) {
	if real, err := filepath.EvalSymlinks(file); err == nil {
		file = real // Conda has two names for one folder.
	}
	content, _ := os.ReadFile(file)
	for line := range strings.Lines(string(content)) {
		if target, ok := t.tracked(strings.TrimSpace(line)); ok {
			links = append(links, link{file, "", target})
		} else if folder := strings.TrimSpace(line); strings.Contains(filepath.Base(folder), "__editable__") {
			links = append(links, t.readLinkFarm(file, folder)...)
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

// readLinkFarm returns the packages of a folder with a link to each of their files, as setuptools' strict mode makes it.
func (t *Tree) readLinkFarm(source, folder string) (links []link) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(file string, _ fs.DirEntry, _ error) error {
		name, _, _ := strings.Cut(file, "/")
		target, ok := t.tracked(filepath.Join(folder, file))
		if l := (link{source, name, strings.TrimSuffix(target, file[len(name):])}); ok && !slices.Contains(links, l) {
			links = append(links, l)
		}
		return nil
	})
	return links
}

// readCopy returns the packages of an install that pip made from a folder of the work tree, and that is not editable.
func (t *Tree) readCopy(distInfo string) (links []link) {
	var origin struct {
		URL     string
		DirInfo struct{ Editable bool } `json:"dir_info"`
	}
	content, _ := os.ReadFile(filepath.Join(distInfo, "direct_url.json"))
	_ = json.Unmarshal(content, &origin) // What cannot be read names no folder.
	address, err := url.Parse(origin.URL)
	if err != nil || address.Scheme != "file" || origin.DirInfo.Editable {
		return nil
	}
	project, ok := t.tracked(address.Path)
	if !ok {
		return nil
	}
	installed, _ := os.ReadFile(filepath.Join(distInfo, "RECORD"))
	for line := range strings.Lines(string(installed)) {
		file, _, _ := strings.Cut(line, ",")
		name, _, _ := strings.Cut(file, "/")
		for _, layout := range []string{"", "src", "lib"} {
			l := link{distInfo, name, path.Join(project, layout, name)}
			if filepath.IsLocal(file) && t.blobs[path.Join(project, layout, file)] != "" && !slices.Contains(links, l) {
				links = append(links, l)
			}
		}
	}
	return links
}
