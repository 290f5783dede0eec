package postgres

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fakeBinaries fills dir with programs that only tell their version.
func fakeBinaries(t *testing.T, dir string, major int) string {
	t.Helper()
	for _, name := range []string{"postgres", "initdb", "pg_dump"} {
		write(t, filepath.Join(dir, name), fmt.Sprintf("#!/bin/sh\necho '%s (PostgreSQL) %d.2'\n", name, major), 0o755)
	}
	return dir
}

func dataOfMajor(t *testing.T, major int) string {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "postgres", "data", "PG_VERSION"), fmt.Sprintln(major), 0o600)
	return dir
}

func noDownload(t *testing.T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("needless download of %s", r.URL)
		http.NotFound(w, r)
	}
}

func TestBinariesAreChosenByTheDataVersion(t *testing.T) {
	hidePostgres(t, noDownload(t))
	root := publicDir(t)
	packaged := fakeBinaries(t, filepath.Join(root, "packages", "15", "bin"), 15)
	newest := fakeBinaries(t, filepath.Join(root, "packages", "19", "bin"), 19)
	usualPlaces = []string{filepath.Join(root, "packages", "*", "bin")}
	linked := fakeBinaries(t, filepath.Join(root, "cellar"), 16)
	must(t, os.Symlink(filepath.Join(linked, "postgres"), filepath.Join(root, "postgres")))
	t.Setenv("PATH", root)
	cache, err := cacheDir()
	must(t, err)
	cached := fakeBinaries(t, filepath.Join(cache, "postgresql-17-checksum", "postgresql-17", "bin"), 17)

	for dir, want := range map[string]string{t.TempDir(): newest, dataOfMajor(t, 15): packaged, dataOfMajor(t, 16): linked, dataOfMajor(t, 17): cached} {
		if in := Inspect(t.Context(), dir); in.Binaries.Dir != want || in.BinariesProblem != nil {
			t.Errorf("Inspect gave %+v, want the programs in %s", in, want)
		}
	}
	if in := Inspect(t.Context(), dataOfMajor(t, 18)); !strings.HasPrefix(in.Download, "18.") {
		t.Errorf("Inspect gave %+v, want a download of 18", in)
	}
	if client, err := findClient(t.Context(), "pg_dump", 16, "", nil); err != nil || client.Dir != cached {
		t.Errorf("pg_dump for 16 is %+v, %v; want the nearest, in %s", client, err, cached)
	}
	_, err = Open(t.Context(), Options{DataDir: dataOfMajor(t, 99)})
	wantError(t, err, "needs Postgres 99", packaged+" is version 15", "apt install postgresql-99")
	_, err = findClient(t.Context(), "pg_dump", 99, "", nil)
	wantError(t, err, "apt install postgresql-client-99")
}

func TestOverrideIsTheOnlyPlaceLookedIn(t *testing.T) {
	hidePostgres(t, noDownload(t))
	root := publicDir(t)
	t.Setenv("PATH", fakeBinaries(t, filepath.Join(root, "onpath"), 17))
	chosen := fakeBinaries(t, filepath.Join(root, "bin"), 15)
	t.Setenv(binVariable, root)
	if in := Inspect(t.Context(), t.TempDir()); in.Binaries.Dir != chosen {
		t.Errorf("Inspect gave %+v, want the programs in %s", in, chosen)
	}

	write(t, filepath.Join(chosen, "postgres"), "#!/bin/sh\necho 'libssl.so.3: not found'; exit 127\n", 0o755)
	_, err := Open(t.Context(), Options{DataDir: t.TempDir()})
	wantError(t, err, binVariable, "libssl.so.3: not found")

	fakeBinaries(t, chosen, OldestMajor-1)
	wantError(t, Inspect(t.Context(), t.TempDir()).BinariesProblem, "14 or later", "is version 13")
}

func TestFailedDownloadSaysWhatToInstall(t *testing.T) {
	hidePostgres(t, http.NotFound)
	_, err := Open(t.Context(), Options{DataDir: t.TempDir()})
	wantError(t, err, "404", "apt install postgresql", "--database-url")
}

func TestDownloadIsAnnouncedAndItsChecksumEnforced(t *testing.T) {
	asked := make(chan string, 1)
	hidePostgres(t, func(w http.ResponseWriter, r *http.Request) {
		asked <- r.URL.Path
		_, _ = io.WriteString(w, "not the pinned archive")
	})
	var progress strings.Builder
	_, err := Open(t.Context(), Options{DataDir: dataOfMajor(t, 16), Progress: &progress})
	wantError(t, err, "SHA-256 mismatch", "apt install postgresql-16")
	if !strings.HasPrefix(progress.String(), "Downloading Postgres 16.") {
		t.Fatalf("the progress was %q", progress.String())
	}
	if path := <-asked; !strings.HasPrefix(path, "/"+string(pinned[16])+"/postgresql-16.") {
		t.Errorf("the mirror was asked for %s", path)
	}
	if dirs := downloaded(); len(dirs) > 0 {
		t.Errorf("the cache holds %v", dirs)
	}
}

func TestPublishGrantsReadingOnly(t *testing.T) {
	cache := t.TempDir()
	write(t, filepath.Join(cache, "bin", "postgres"), "", 0o700)
	write(t, filepath.Join(cache, "postgres.bki"), "", 0o600)
	write(t, filepath.Join(cache, "release.lock"), "", 0o600)
	must(t, os.Chmod(filepath.Join(cache, "bin"), 0o700))
	must(t, publish(cache))
	for name, want := range map[string]os.FileMode{"bin": 0o755, "bin/postgres": 0o755, "postgres.bki": 0o644, "release.lock": 0o600} {
		info, err := os.Stat(filepath.Join(cache, name))
		must(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v, want %v", name, info.Mode(), want)
		}
	}
}
