package pins

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

var (
	goMod = format{kind: Go, paths: named(`go\.mod`), read: readGoMod, hold: holdGoMod}
	goSum = named(`go\.sum`)
)

func parseGoMod(content []byte) (*modfile.File, error) {
	file, err := modfile.Parse("go.mod", text(content), nil)
	if all, ok := errors.AsType[modfile.ErrorList](err); ok {
		return nil, fmt.Errorf("line %d: %w", all[0].Pos.Line, all[0].Err)
	}
	return file, err
}

// readGoMod lists the indirect requirements first, since the others need them.
func readGoMod(content []byte) (pins []Pin, err error) {
	file, err := parseGoMod(content)
	if err != nil {
		return nil, err
	}
	for _, indirect := range []bool{true, false} {
		for _, required := range file.Require {
			used := replacement(file, required.Mod)
			// A folder has no version.
			if required.Indirect != indirect || used.Version == "" {
				continue
			}
			p := Pin{Name: required.Mod.Path, Version: used.Version}
			if used.Path != p.Name {
				p.Source = used.Path
			}
			p.Revision, _ = module.PseudoVersionRev(used.Version) // A release has none.
			pins = append(pins, p)
		}
	}
	return pins, nil
}

// replacement returns what is built in a module's place. A line for its version beats one for all.
func replacement(file *modfile.File, required module.Version) module.Version {
	for _, version := range []string{required.Version, ""} {
		for _, r := range slices.Backward(file.Replace) {
			if r.Old == (module.Version{Path: required.Path, Version: version}) {
				return r.New
			}
		}
	}
	return required
}

func withoutMajor(path string) string {
	prefix, _, _ := module.SplitPathVersion(path)
	return prefix
}

// otherMajor returns the major version of a module that it has taken the place of, if any.
func otherMajor(name string, before []Pin, now map[string][]Pin) []Pin {
	for _, p := range slices.Backward(before) {
		if now[p.Name] == nil && withoutMajor(p.Name) == withoutMajor(name) {
			return []Pin{p}
		}
	}
	return nil
}

// holdGoMod also replaces each module, since one that is not held may ask for more than the requirement.
func holdGoMod(now, before []byte, held func(string) bool) ([]byte, error) {
	file, errNow := parseGoMod(now)
	old, errBefore := parseGoMod(before)
	if err := cmp.Or(errNow, errBefore); err != nil {
		return nil, err
	}
	for _, required := range old.Require {
		if used := replacement(old, required.Mod); held(required.Mod.Path) {
			err := errors.Join(file.AddRequire(required.Mod.Path, required.Mod.Version), file.AddReplace(required.Mod.Path, "", used.Path, used.Version))
			if err != nil {
				return nil, err
			}
		}
	}
	file.Cleanup()
	return file.Format()
}

// ReplaceModules returns the go.mod at a path with modules taken from folders. All paths start at the checkout's root.
func ReplaceModules(at string, content []byte, folders map[string]string) ([]byte, error) {
	file, err := parseGoMod(content)
	if err != nil {
		return nil, err
	}
	root := cmp.Or(strings.Repeat("../", strings.Count(at, "/")), "./")
	for _, required := range file.Require {
		if folder, ok := folders[required.Mod.Path]; ok {
			if err := file.AddReplace(required.Mod.Path, "", root+path.Clean(folder), ""); err != nil {
				return nil, err
			}
		}
	}
	file.Cleanup()
	return file.Format()
}

// ModuleFolder finds a Go module in its repository, whose go.mod files read gives by their
// folders. Where none has its very path, it takes another major version, and then the root.
func (p Pin) ModuleFolder(read func(folder string) []byte) (folder string, declared bool) {
	own := cmp.Or(p.Source, p.Name)
	folders := append(slices.Concat(tails(own), tails(withoutMajor(own))), ".")
	for _, plain := range []func(string) string{strings.Clone, withoutMajor} {
		for _, folder := range folders {
			if name := plain(modfile.ModulePath(read(folder))); name == plain(own) || name == plain(p.Name) {
				return folder, true
			}
		}
	}
	return ".", false
}

// tails returns the folders of its repository that a module's path may end with, the longest first.
func tails(path string) (folders []string) {
	parts, repository := strings.Split(path, "/"), 1
	if parts[0] == "github.com" {
		repository = 3
	}
	for i := repository; i < len(parts); i++ {
		folders = append(folders, strings.Join(parts[i:], "/"))
	}
	return folders
}
