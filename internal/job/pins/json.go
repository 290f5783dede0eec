package pins

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var (
	packageLock = format{kind: NPM, paths: named(`package-lock\.json|npm-shrinkwrap\.json`), read: readPackageLock, hold: holdSections("packages", "dependencies")}
	pipfileLock = format{kind: Python, paths: named(`Pipfile\.lock`), read: readPipfileLock, hold: holdSections("default", "develop")}
)

const modulesFolder = "node_modules/"

func decodeJSON(content []byte, into any) error {
	err := json.Unmarshal(content, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", 1+bytes.Count(content[:syntax.Offset], []byte("\n")), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: a JSON %s does not belong there", 1+bytes.Count(content[:mismatch.Offset], []byte("\n")), mismatch.Value)
	}
	return err
}

// installed is a package as the lock files of npm 7 and later have it.
type installed struct {
	Name, Version, Resolved        string
	Link                           bool
	Dependencies, PeerDependencies map[string]string
}

// nested is one as earlier versions have it.
type nested struct {
	Version      string
	Requires     map[string]string
	Dependencies map[string]nested
}

func flatten(into map[string]installed, folder string, packages map[string]nested) {
	for name, p := range packages {
		entry := installed{Version: p.Version, Dependencies: p.Requires}
		if alias, ok := strings.CutPrefix(p.Version, "npm:"); ok {
			at := max(strings.LastIndex(alias, "@"), 0)
			entry.Name, entry.Version = alias[:at], strings.TrimPrefix(alias[at:], "@")
		} else if strings.Contains(p.Version, "#") {
			entry.Version, entry.Resolved = "", p.Version
		}
		into[folder+modulesFolder+name] = entry
		flatten(into, folder+modulesFolder+name+"/", p.Dependencies)
	}
}

// readPackageLock lists the copies of a package from the top down.
func readPackageLock(content []byte) (pins []Pin, err error) {
	var file struct {
		Packages     map[string]installed
		Dependencies map[string]nested
	}
	if err := decodeJSON(content, &file); err != nil {
		return nil, err
	}
	if file.Packages == nil {
		file.Packages = map[string]installed{}
		flatten(file.Packages, "", file.Dependencies)
	}
	for _, folder := range slices.SortedFunc(maps.Keys(file.Packages), func(a, b string) int {
		return cmp.Or(strings.Count(a, modulesFolder)-strings.Count(b, modulesFolder), cmp.Compare(a, b))
	}) {
		entry, at := file.Packages[folder], strings.LastIndex(folder, modulesFolder)
		if at < 0 || entry.Link {
			continue
		}
		p := Pin{Name: folder[at+len(modulesFolder):], Source: entry.Name, Version: entry.Version}
		if strings.HasPrefix(entry.Resolved, "git") {
			_, p.Revision, _ = strings.Cut(entry.Resolved, "#")
		}
		p.needs = slices.Concat(slices.Sorted(maps.Keys(entry.Dependencies)), slices.Sorted(maps.Keys(entry.PeerDependencies)))
		pins = append(pins, p)
	}
	return pins, nil
}

func readPipfileLock(content []byte) (pins []Pin, err error) {
	type section map[string]struct{ Version, Ref string }
	var file struct{ Default, Develop section }
	err = decodeJSON(content, &file)
	for _, packages := range []section{file.Default, file.Develop} {
		for _, name := range slices.Sorted(maps.Keys(packages)) {
			pins = append(pins, Pin{Name: name, Version: strings.TrimLeft(packages[name].Version, "="), Revision: packages[name].Ref})
		}
	}
	return pins, err
}

// holdSections holds back the entries of some objects, whose keys are names, or folders that packages are installed in.
func holdSections(sections ...string) func(now, before []byte, held func(string) bool) ([]byte, error) {
	return func(now, before []byte, held func(string) bool) ([]byte, error) {
		var file, old map[string]any
		if err := cmp.Or(decodeJSON(now, &file), decodeJSON(before, &old)); err != nil {
			return nil, err
		}
		// What is installed below a package goes with it.
		within := func(key string) bool {
			return slices.ContainsFunc(strings.Split(key, modulesFolder), func(name string) bool { return held(strings.TrimSuffix(name, "/")) })
		}
		for _, section := range sections {
			entries, present := file[section].(map[string]any)
			earlier, _ := old[section].(map[string]any)
			maps.DeleteFunc(entries, func(key string, _ any) bool { return within(key) })
			for key, entry := range earlier {
				// A copy that is gone from below a package which is not held would hide the one that it now uses.
				if present && entries[key] == nil && (within(key) || strings.Count(key, modulesFolder) < 2) {
					entries[key] = entry
				}
			}
		}
		return json.MarshalIndent(file, "", "  ")
	}
}
