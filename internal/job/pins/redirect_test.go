package pins

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheBumpedCopiesOfAnNPMPackageAreRedirected(t *testing.T) {
	for layout, lock := range map[string]string{
		"packages": `{"packages": {"node_modules/lib": {"version": "1.0.0"}, "node_modules/a/node_modules/lib": {"version": %q, "integrity": "x"}}}`,
		"nested":   `{"dependencies": {"lib": {"version": "1.0.0"}, "a": {"dependencies": {"lib": {"version": %q, "integrity": "x"}}}}}`,
	} {
		change := Change{Path: "web/package-lock.json", Before: fmt.Appendf(nil, lock, "1.0.0"), After: fmt.Appendf(nil, lock, "2.0.0")}
		bumps, _ := Bumps([]Change{change})
		for version, side := range map[string][]byte{"1.0.0": change.Before, "2.0.0": change.After} {
			own := []byte(`{"name": "lib", "version": "1.5.0", "dependencies": {"ms": "2"}}`)
			r, err := bumps[0].Redirect(change, func(string) []byte { return side }, Checkout{"dep/lib", own})
			var got, manifest table
			if err != nil || json.Unmarshal(r.Project[change.Path], &got) != nil || json.Unmarshal(r.Manifest, &manifest) != nil || !bumps[0].DeclaredIn(own) {
				t.Fatalf("%s at %s: %v", layout, version, err)
			}
			inner := func(keys ...string) string {
				return field(got, slices.Concat([]string{"packages", "node_modules/a/node_modules/lib"}, keys)...)
			}
			if inner("resolved") != "file:../dep/lib" || inner("integrity") != "" || inner("dependencies", "ms") != "2" ||
				field(got, "packages", "node_modules/lib", "resolved") != "" || field(manifest, "version") != version {
				t.Errorf("%s at %s became %s, with %s", layout, version, r.Project[change.Path], r.Manifest)
			}
		}
	}
}

func TestACrateIsPatchedInItsSource(t *testing.T) {
	for source, key := range map[string]string{
		"registry+https://github.com/rust-lang/crates.io-index": "crates-io",
		"git+https://example.com/lib?branch=main#0123abc":       "https://example.com/lib",
	} {
		lock := func(version string) []byte {
			return fmt.Appendf(nil, "[[package]]\nname = 'lib'\nversion = %q\nsource = %q\n", version, source)
		}
		change := Change{Path: "Cargo.lock", Before: lock("1.0.0"), After: lock("2.0.0")}
		bumps, _ := Bumps([]Change{change})
		files := map[string][]byte{"Cargo.lock": change.After, "Cargo.toml": []byte("[workspace]\nmembers = ['app']\n")}
		r, err := bumps[0].Redirect(change, func(path string) []byte { return files[path] }, Checkout{"dep", []byte("[package]\nname = 'lib'\nversion.workspace = true\n")})
		var root, own table
		if err != nil || decodeTOML(r.Project["Cargo.toml"], &root) != nil || decodeTOML(r.Manifest, &own) != nil {
			t.Fatal(err)
		}
		if field(root, "patch", key, "lib", "path") != "dep" || field(own, "package", "version") != "2.0.0" || !strings.Contains(string(r.Project["Cargo.toml"]), "members") {
			t.Errorf("it became %s, with %s", r.Project["Cargo.toml"], r.Manifest)
		}
	}
}
