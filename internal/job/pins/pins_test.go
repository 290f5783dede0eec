package pins

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const oldCommit, newCommit = "1111111111111111111111111111111111111111", "2222222222222222222222222222222222222222"

// samples hold each format with three packages: a, which needs z, and g, which comes from git. Each
// has the verbs of their versions, and of g's commit.
var samples = map[string]string{
	"tools/go.mod": "module m\n\nrequire (\n\texample.com/a v%[1]s\n\texample.com/g v0.0.0-20260101000000-%.12[3]s\n\texample.com/z v%[2]s // indirect\n\texample.com/own v%[1]s\n)\n\nreplace example.com/own => ../own\n",
	"Cargo.lock": `version = 4
[[package]]
name = "a"
version = "%[1]s"
source = "registry+https://example.com/index"
dependencies = ["z 1.0.0"]
[[package]]
name = "g"
version = "0.1.0"
source = "git+https://example.com/g?branch=main#%[3]s"
[[package]]
name = "own"
version = "%[1]s"
[[package]]
name = "z"
version = "0.9.0"
source = "registry+https://example.com/index"
[[package]]
name = "z"
version = "%[2]s"
source = "registry+https://example.com/index"
`,
	"web/package-lock.json": `{"lockfileVersion": 3, "packages": {"": {"version": "%[1]s"}, "node_modules/own": {"link": true}, "own": {"version": "%[1]s"},
"node_modules/a": {"version": "%[1]s", "dependencies": {"z": "*"}}, "node_modules/z": {"version": "%[2]s"}, "node_modules/g/node_modules/z": {"version": "0.9.0"},
"node_modules/g": {"version": "0.1.0", "resolved": "git+ssh://git@example.com/g.git#%[3]s"}}}`,
	"npm-shrinkwrap.json": `{"lockfileVersion": 1, "dependencies": {"a": {"version": "%[1]s", "requires": {"z": "*"}}, "z": {"version": "npm:@other/z@%[2]s"}, "g": {"version": "github:o/g#%[3]s"}}}`,
	"requirements/dev.txt": "# Pinned.\n-r base.txt\nZ[fast] == %[2]s \\\n    --hash=sha256:00\n    # via a\na==%[1]s ; python_version > '3'  # why\nloose>=%[1]s\nwild==%[1]s.*\n" +
		"-e git+ssh://git@example.com/g.git@%[3]s#egg=g\n",
	"poetry.lock": `[[package]]
name = "a"
version = "%[1]s"
[package.dependencies]
Z = ">=1"
[[package]]
name = "g"
version = "0.1.0"
[package.source]
type = "git"
resolved_reference = "%[3]s"
[[package]]
name = "z"
version = "%[2]s"
`,
	"uv.lock": `version = 1
[[package]]
name = "a"
version = "%[1]s"
dependencies = [{ name = "z" }]
[[package]]
name = "g"
version = "0.1.0"
source = { git = "https://example.com/g?rev=main#%[3]s" }
[[package]]
name = "own"
version = "%[1]s"
source = { editable = "." }
[[package]]
name = "z"
version = "%[2]s"
`,
	"pdm.lock": `[[package]]
name = "a"
version = "%[1]s"
dependencies = ["z>=1"]
[[package]]
name = "g"
revision = "%[3]s"
[[package]]
name = "z"
version = "%[2]s"
`,
	"pylock.dev.toml": `packages = [{name = "a", version = "%[1]s", dependencies = [{name = "z"}]}, {name = "g", vcs = {commit-id = "%[3]s"}}, {name = "z", version = "%[2]s"}]`,
	"Pipfile.lock":    `{"_meta": {}, "default": {"z": {"version": "==%[2]s"}}, "develop": {"a": {"version": "==%[1]s"}, "g": {"ref": "%[3]s"}}}`,
	"pyproject.toml":  "[project]\ndependencies = [\"z==%[2]s\", \"a==%[1]s\", \"loose>=%[1]s\"]\n[project.optional-dependencies]\nmore = [\"g @ git+https://example.com/g@%[3]s\"]\n",
}

func edit(path, before, after string) Change {
	return Change{Path: path, Before: []byte(before), After: []byte(after)}
}

func sample(path string) Change {
	return edit(path, fmt.Sprintf(samples[path], "1.4.0", "1.0.0", oldCommit), fmt.Sprintf(samples[path], "1.5.0", "1.1.0", newCommit))
}

// moved gives each bump as "a 1.4.0>1.5.0", or by the first digit of its commits.
func moved(t *testing.T, changes ...Change) (all []string) {
	t.Helper()
	bumps, unreadable := Bumps(changes)
	if len(unreadable) > 0 {
		t.Fatal(unreadable)
	}
	for _, b := range bumps {
		from, to := strings.TrimPrefix(b.From.Version, "v"), strings.TrimPrefix(b.To.Version, "v")
		if b.From.Revision != "" && b.To.Revision != "" {
			from, to = b.From.Revision[:1], b.To.Revision[:1]
		}
		all = append(all, strings.ToLower(strings.TrimPrefix(b.To.Name, "example.com/"))+" "+from+">"+to)
	}
	return all
}

func TestEachFormatGivesItsBumpsAfterThoseThatTheyNeed(t *testing.T) {
	for path := range samples {
		c := sample(path)
		saved := edit(path, string(c.Before), "\ufeff"+strings.ReplaceAll(string(c.After), "\n", "\r\n"))
		for _, c := range []Change{c, saved} {
			if got, want := moved(t, c), []string{"z 1.0.0>1.1.0", "a 1.4.0>1.5.0", "g 1>2"}; !slices.Equal(got, want) {
				t.Errorf("%s gives %q, want %q", path, got, want)
			}
		}
	}
}

func TestOnlyWhatIsHeldBackIsAsItWas(t *testing.T) {
	for path := range samples {
		c := sample(path)
		bumps, _ := Bumps([]Change{c})
		held, err := HoldBack(c, c.After, bumps[1:2])
		if err != nil {
			t.Fatal(path, err)
		}
		got := moved(t, edit(path, string(c.Before), string(held)))
		if slices.Sort(got); !slices.Equal(got, []string{"g 1>2", "z 1.0.0>1.1.0"}) {
			t.Errorf("with a held back, %s still moves %q:\n%s", path, got, held)
		}
	}
}

func TestAManifestIsHeldBackWithItsLockFile(t *testing.T) {
	for path, text := range map[string]string{
		"package.json":    `{"dependencies": {"a-b": "^%s", "a-b-c": "^%s"}, "scripts": {"x": "a-b --run"}}`,
		"Cargo.toml":      "[dependencies.a-b]\nversion = \"%s\"\n[dependencies]\nnot-a-b = \"%s\"\n",
		"x/Cargo.toml":    "[dependencies]\na-b = { version = \"=%s\", features = [\"x\"] }\na-b2 = \"%s\"\n",
		"pyproject.toml":  `dependencies = ["A_B[x]>=%s,<9", "c>=%s"]`,
		"requirements.in": "a.b~=%s\nc==%s\n",
	} {
		c := edit(path, fmt.Sprintf(text, "1.0", "1.0"), fmt.Sprintf(text, "2.0", "2.0"))
		if got, _ := HoldBack(c, c.After, []Bump{{To: Pin{Name: "a-b"}}}); string(got) != fmt.Sprintf(text, "1.0", "2.0") {
			t.Errorf("%s became %s", path, got)
		}
	}
}

func TestBumpsOfOtherShapes(t *testing.T) {
	mod := func(lines string) string { return "module m\n" + lines + "\n" }
	const nested = `{"packages": {"node_modules/a": {"version": "2.0.0"}, "node_modules/b/node_modules/a": {"version": "1.0.0"}}}`
	for want, changes := range map[string][]Change{
		"a/v2 1.9.0>2.0.0": {edit("go.mod", mod("require example.com/a v1.9.0"), mod("require example.com/a/v2 v2.0.0"))},
		"a 1.0.0>1.0.1":    {edit("go.mod", mod("require example.com/a v1.0.0"), mod("require example.com/a v1.0.0\nreplace example.com/a => example.com/fork v1.0.1"))},
		"a 1.0.0>2.0.0":    {edit("package-lock.json", `{"packages": {"node_modules/a": {"version": "1.0.0"}}}`, nested)},
		"a 2>1":            {edit("requirements.txt", "a==2", "a==1\nnew==1"), edit("docs/requirements.txt", "A==2", "A==1")},
		"a 1>2":            {{Path: "requirements.txt", Before: []byte("a==1")}, {Path: "uv.lock", After: []byte("[[package]]\nname = 'a'\nversion = '2'")}},
		"":                 {edit("vendor/x/go.mod", mod("require example.com/a v1.0.0"), mod("require example.com/a v1.1.0"))},
	} {
		if got := strings.Join(moved(t, changes...), ", "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAFileThatCannotBeReadIsNamedWithItsLine(t *testing.T) {
	for path := range samples {
		c := sample(path)
		c.After = append([]byte("\n<<<<<<< HEAD\n"), c.After...)
		bumps, unreadable := Bumps([]Change{c, edit("other/requirements.txt", "q==1", "q==2")})
		if len(bumps) != 1 || len(unreadable) != 1 || !strings.HasPrefix(unreadable[0].Error(), path+" cannot be read: line 2: ") {
			t.Errorf("%s gives %v and %v", path, bumps, unreadable)
		}
	}
}

func TestAVersionFindsItsTag(t *testing.T) {
	for _, c := range []struct {
		kind                      Kind
		name, version, tags, want string
	}{
		{Python, "lib", "1.2.3", "v1.2.30 v11.2.3 v1.2.3rc1 v1.2.3", "v1.2.3"},
		{Python, "lib", "1.2", "1.2.0 1.2.1", "1.2.0"},
		{Python, "lib", "1.2.0", "v1.2 v1.2.0", "v1.2.0"},
		{Python, "Some_Lib", "2.0.0rc1", "some-lib-2.0.0 some-lib-2.0.0-rc.1", "some-lib-2.0.0-rc.1"},
		{Python, "lib", "1.4.0b1", "rel_1_4_0 rel_1_4_0b1", "rel_1_4_0b1"},
		{Python, "certs", "2024.2.2", "2024.02.02", "2024.02.02"},
		{Python, "urllib3", "2.1.0", "urllib3-2.1.0", "urllib3-2.1.0"},
		{Python, "lib", "2.3", "1.2.3 other-2.3", ""},
		{Cargo, "rt-macros", "1.2.3", "v1.2.3 rt-1.2.3 rt-macros-1.2.3", "rt-macros-1.2.3"},
		{Cargo, "rt", "1.2.3+x", "rt-macros-v1.2.3 crates/rt/v1.2.3", "crates/rt/v1.2.3"},
		{NPM, "@scope/core", "1.2.3", "@scope/cli@1.2.3 @scope/core@1.2.3", "@scope/core@1.2.3"},
		{NPM, "@scope/core", "1.2.3", "v1.2.3 core-v1.2.3", "core-v1.2.3"},
		{NPM, "lib", "1.0.0-1", "v1.0.0 v1.0.0.1 releases/v1.0.0-1", "releases/v1.0.0-1"},
		{Go, "go.example.com/db/client/v3", "v3.5.0", "api/v3.5.0 client/v3.5.0 v3.5.0", "client/v3.5.0"},
		{Go, "github.com/o/lib", "v2.0.0+incompatible", "lib/v2.0.0 v2.0.0", "v2.0.0"},
	} {
		if got, found := c.kind.Tag(Pin{Name: c.name, Version: c.version}, strings.Fields(c.tags)); got != c.want || found != (c.want != "") {
			t.Errorf("%s %s has the tag %q, want %q", c.name, c.version, got, c.want)
		}
	}
}

func TestAModuleIsTakenFromItsFolder(t *testing.T) {
	declared := map[string]string{".": "module go.example.com/db/v3", "client/v3": "module go.example.com/db/client/v3", "api": "module go.example.com/db/api/v3"}
	folders := map[string]string{}
	for _, name := range []string{"go.example.com/db/v3", "go.example.com/db/client/v3", "go.example.com/db/api/v3", "example.com/api"} {
		if folder, found := (Pin{Name: name}).ModuleFolder(func(folder string) []byte { return []byte(declared[folder]) }); found {
			folders[name] = "dep/" + folder
		}
	}
	got, err := ReplaceModules("cmd/x/go.mod", []byte("module m\nrequire (\ngo.example.com/db/api/v3 v3.1.0\ngo.example.com/db/client/v3 v3.1.0\nexample.com/api v1.0.0\n)\n"+
		"replace go.example.com/db/api/v3 v3.1.0 => example.com/fork/v3 v3.0.0\n"), folders)
	if text := string(got); err != nil || strings.Count(text, "=>") != 2 || !strings.Contains(text, "api/v3 => ../../dep/api\n") || !strings.Contains(text, "client/v3 => ../../dep/client/v3\n") {
		t.Errorf("go.mod became %s (%v)", got, err)
	}
}
