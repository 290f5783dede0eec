package pins

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

var (
	cargoLock  = tomlLock(Cargo, `Cargo\.lock`, "package", readCrate)
	poetryLock = tomlLock(Python, `poetry\.lock`, "package", readDistribution)
	uvLock     = tomlLock(Python, `uv\.lock`, "package", readDistribution)
	pdmLock    = tomlLock(Python, `pdm\.lock`, "package", readDistribution)
	pylock     = tomlLock(Python, `pylock(\.[^./]+)?\.toml`, "packages", readDistribution)
)

// table is one of a TOML file, of which only a few keys are known.
type table = map[string]any

// field returns the text below some keys, or nothing.
func field(value any, keys ...string) string {
	for _, key := range keys {
		inner, _ := value.(table)
		value = inner[key]
	}
	text, _ := value.(string)
	return text
}

func decodeTOML(content []byte, into any) error {
	err := toml.Unmarshal(content, into)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return fmt.Errorf("line %d: %s", syntax.Position.Line, syntax.Message)
	}
	return err
}

// tomlLock is a format that lists its packages as tables, from which pin reads all but the name and the version.
func tomlLock(kind Kind, names, list string, pin func(table) (p Pin, pinned bool)) format {
	decode := func(content []byte) (file table, packages []table, err error) {
		err = decodeTOML(content, &file)
		packages, _ = file[list].([]table)
		inline, _ := file[list].([]any)
		for _, entry := range inline {
			if entry, ok := entry.(table); ok {
				packages = append(packages, entry)
			}
		}
		return file, packages, err
	}
	read := func(content []byte) (pins []Pin, err error) {
		_, packages, err := decode(content)
		// Of a package's copies, the newest is listed last.
		for _, entry := range slices.Backward(packages) {
			if p, pinned := pin(entry); pinned {
				p.Name, p.Version, p.needs = field(entry, "name"), field(entry, "version"), needsOf(entry["dependencies"])
				pins = append(pins, p)
			}
		}
		slices.SortStableFunc(pins, func(a, b Pin) int { return cmp.Compare(a.Name, b.Name) })
		return pins, err
	}
	hold := func(now, before []byte, held func(string) bool) ([]byte, error) {
		file, packages, errNow := decode(now)
		_, old, errBefore := decode(before)
		if err := cmp.Or(errNow, errBefore); err != nil {
			return nil, err
		}
		file[list] = holdEntries(packages, old, func(entry table) string { return kind.key(field(entry, "name")) }, held)
		var out bytes.Buffer
		encoder := toml.NewEncoder(&out)
		encoder.Indent = ""
		err := encoder.Encode(file)
		return out.Bytes(), err
	}
	return format{kind: kind, paths: named(names), read: read, hold: hold}
}

// needsOf reads a package's dependencies: a table by their names, or a list of tables or of texts that start with them.
func needsOf(dependencies any) (names []string) {
	switch all := dependencies.(type) {
	case table:
		return slices.Sorted(maps.Keys(all))
	case []any:
		for _, each := range all {
			names = append(names, cmp.Or(field(each, "name"), leadingName.FindString(field(each))))
		}
	}
	return names
}

// readCrate leaves out the workspace's own crates, which have no source.
func readCrate(entry table) (p Pin, pinned bool) {
	source := field(entry, "source")
	if strings.HasPrefix(source, "git+") {
		_, p.Revision, _ = strings.Cut(source, "#")
	}
	return p, source != ""
}

// readDistribution reads an entry of any of Python's lock files, and leaves out the project's own folders.
func readDistribution(entry table) (p Pin, pinned bool) {
	_, ofUV, _ := strings.Cut(field(entry, "source", "git"), "#")
	p.Revision = cmp.Or(ofUV, field(entry, "source", "resolved_reference"), field(entry, "revision"), field(entry, "vcs", "commit-id"))
	folder := cmp.Or(field(entry, "source", "editable"), field(entry, "source", "virtual"), field(entry, "source", "directory"), field(entry, "directory", "path"), field(entry, "path"))
	return p, folder == "" && field(entry, "source", "type") != "directory"
}
