package pins

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// Checkout is a package as its own repository has it.
type Checkout struct {
	// Folder starts at the root of the project's checkout.
	Folder   string
	Manifest []byte
}

// Manifest returns the name of the file that declares a package, if Redirect serves the kind.
func (k Kind) Manifest() string { return map[Kind]string{NPM: "package.json", Cargo: "Cargo.toml"}[k] }

// DeclaredIn says that a manifest is the package's own.
func (b Bump) DeclaredIn(manifest []byte) bool {
	var file table
	name := cmp.Or(b.To.Source, b.To.Name)
	if b.Kind == Cargo {
		return decodeTOML(text(manifest), &file) == nil && b.Kind.same(field(file, "package", "name"), name)
	}
	return decodeJSON(text(manifest), &file) == nil && field(file, "name") == name
}

// Redirection has a project take a package from a checkout.
type Redirection struct {
	// Project holds the new content of the project's files, by their paths.
	Project map[string][]byte
	// Manifest is the checkout's with the version that it stands in for, so that it suits every range that took that one.
	Manifest []byte
}

// Redirect puts a checkout in the place of those copies of a package that a bump's change to a lock
// file is about. read gives the project's files, as they are on either side of that change.
func (b Bump) Redirect(lock Change, read func(path string) []byte, to Checkout) (Redirection, error) {
	to.Folder, to.Manifest = strings.Repeat("../", strings.Count(lock.Path, "/"))+to.Folder, text(to.Manifest)
	if b.Kind == Cargo {
		return b.redirectCrate(lock, read, to)
	}
	return b.redirectNPM(lock, text(read(lock.Path)), to)
}

// redirectNPM edits the lock file itself: an install reaches only the topmost copy, and an override every one.
func (b Bump) redirectNPM(lock Change, now []byte, to Checkout) (r Redirection, err error) {
	var own table
	file, errNow := packagesOf(now)
	before, errBefore := packagesOf(text(lock.Before))
	after, errAfter := packagesOf(text(lock.After))
	if err := cmp.Or(errNow, errBefore, errAfter, decodeJSON(to.Manifest, &own)); err != nil {
		return r, err
	}
	packages, _ := file["packages"].(table)
	for _, folder := range slices.Sorted(maps.Keys(packages)) {
		entry, _ := packages[folder].(table)
		is := func(p Pin, in table) bool {
			return (p.Version == "" || field(in, "packages", folder, "version") == p.Version) && strings.HasSuffix(field(in, "packages", folder, "resolved"), p.Revision)
		}
		bumped := is(b.To, file) && !is(b.To, before) || is(b.From, file) && !is(b.From, after)
		if entry == nil || !bumped || !strings.HasSuffix("/"+folder, "/"+modulesFolder+b.To.Name) {
			continue
		}
		delete(entry, "integrity")
		for _, key := range []string{"dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta"} {
			if delete(entry, key); own[key] != nil {
				entry[key] = own[key]
			}
		}
		entry["resolved"], own["version"] = "file:"+to.Folder, cmp.Or(field(entry, "version"), field(own, "version"))
	}
	edited, errLock := json.MarshalIndent(file, "", "  ")
	manifest, err := json.MarshalIndent(own, "", "  ")
	return Redirection{map[string][]byte{lock.Path: edited}, manifest}, cmp.Or(errLock, err)
}

// packagesOf decodes a lock file into the layout of npm 7, since the earlier one takes every folder for a link.
func packagesOf(content []byte) (file table, err error) {
	if content == nil {
		return table{}, nil
	}
	if err := decodeJSON(content, &file); err != nil || file == nil {
		return table{}, err
	}
	packages := table{}
	var flatten func(folder string, nested any)
	flatten = func(folder string, nested any) {
		entries, _ := nested.(table)
		for name, each := range entries {
			if entry, ok := each.(table); ok {
				flatten(folder+modulesFolder+name+"/", entry["dependencies"])
				entry["dependencies"], packages[folder+modulesFolder+name] = entry["requires"], entry
				delete(entry, "requires")
				if version := field(entry, "version"); strings.Contains(version, "#") {
					entry["resolved"] = version
					delete(entry, "version")
				} else if alias, ok := strings.CutPrefix(version, "npm:"); ok && strings.LastIndex(alias, "@") > 0 {
					at := strings.LastIndex(alias, "@")
					entry["name"], entry["version"] = alias[:at], alias[at+1:]
				}
			}
		}
	}
	if file["packages"] == nil {
		flatten("", file["dependencies"])
		file["packages"] = packages
	}
	delete(file, "dependencies")
	return file, nil
}

// redirectCrate adds a patch to the workspace, which reaches its members and other crates' dependencies alike.
func (b Bump) redirectCrate(lock Change, read func(string) []byte, to Checkout) (r Redirection, err error) {
	var locked struct {
		Package []struct{ Name, Version, Source string }
	}
	root, project, own := path.Join(path.Dir(lock.Path), Cargo.Manifest()), table{}, table{}
	if err := cmp.Or(decodeTOML(text(read(lock.Path)), &locked), decodeTOML(text(read(root)), &project), decodeTOML(to.Manifest, &own)); err != nil {
		return r, err
	}
	for _, p := range []Pin{b.To, b.From} {
		for _, crate := range locked.Package {
			if crate.Name != p.Name || crate.Version != p.Version || crate.Source == "" {
				continue
			}
			within(own, "package")["version"] = crate.Version
			within(within(project, "patch"), patchKey(crate.Source))[crate.Name] = table{"path": to.Folder}
			edited, errRoot := toml.Marshal(project)
			manifest, err := toml.Marshal(own)
			return Redirection{map[string][]byte{root: edited}, manifest}, cmp.Or(errRoot, err)
		}
	}
	return Redirection{Manifest: to.Manifest}, nil
}

// within returns the table below a key, which it adds if it is missing.
func within(outer table, key string) table {
	inner, ok := outer[key].(table)
	if !ok {
		inner = table{}
		outer[key] = inner
	}
	return inner
}

// patchKey returns the name by which Cargo's patches know the source of a locked crate.
func patchKey(source string) string {
	if source == "registry+https://github.com/rust-lang/crates.io-index" {
		return "crates-io"
	}
	if at := strings.IndexAny(source, "?#"); at >= 0 {
		source = source[:at]
	}
	return strings.TrimPrefix(strings.TrimPrefix(source, "registry+"), "git+")
}
