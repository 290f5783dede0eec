package confine_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/confine"
	"bisectd/internal/runner/executor"
)

// dialVariable makes the test binary a client, which exits 0 if it reaches NETWORK:ADDRESS.
const dialVariable = "BISECTD_TEST_DIAL"

func TestMain(m *testing.M) {
	if network, address, ok := strings.Cut(os.Getenv(dialVariable), ":"); !ok {
		m.Run()
	} else if _, err := net.Dial(network, address); err != nil {
		os.Exit(1)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, network, address string) net.Addr {
	listener, err := net.Listen(network, address)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener.Addr()
}

// newServer lays out a home with a data folder in it, as a server has them.
func newServer(t *testing.T) (confine.Private, executor.Place) {
	home, err := os.MkdirTemp("", "home") // A socket's path must be short.
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	data := filepath.Join(home, ".local", "data")
	place := executor.Place{Dir: data + "/run/checkout", Cache: data + "/run/cache", Scratch: data + "/run/scratch"}
	for _, folder := range []string{place.Dir, place.Cache, place.Scratch, home + "/.local/bin", home + "/sockets"} {
		check(t, os.MkdirAll(folder, 0o700))
	}
	for _, file := range []string{data + "/secret", place.Scratch + "/notes", home + "/.pgpass", home + "/.local/bin/tool"} {
		check(t, os.WriteFile(file, []byte("TEXT=kept\n"), 0o600))
	}
	inside, outside := listen(t, "unix", data+"/socket"), listen(t, "unix", home+"/sockets/database")
	database, other := listen(t, "tcp", "127.0.0.1:0"), listen(t, "tcp", "127.0.0.1:0")
	self, err := os.Executable()
	check(t, err)
	place.Environ = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + os.TempDir(), "REAL_HOME=" + home, "DATA=" + data, "CLIENT=" + self,
		fmt.Sprint("SERVER=", os.Getpid()), "DATABASE=" + database.String(), "OTHER=" + other.String(), "SOCKET=" + listen(t, "unix", home+"/sockets/other").String(),
	}
	return confine.Private{
		Paths: []string{data, home + "/.pgpass"}, Sockets: []string{inside.String(), outside.String()}, Ports: []uint16{uint16(database.(*net.TCPAddr).Port)},
	}, place
}

// private holds scripts that pass if they reach something, with a word of the gap that would admit it.
var private = map[string]string{
	`grep -q kept $DATA/secret`:                                "data folder",
	`grep -q kept /proc/$SERVER/root$DATA/secret`:              "data folder",
	`grep -q kept $DATA/run/scratch/notes`:                     "data folder",
	`grep -q kept $REAL_HOME/.pgpass`:                          "data folder",
	`echo >$DATA/planted`:                                      "data folder",
	`grep -q PATH /proc/$SERVER/environ`:                       "server's environment",
	dialVariable + `=unix:$DATA/socket $CLIENT`:                "socket",
	dialVariable + `=unix:$REAL_HOME/sockets/database $CLIENT`: "socket",
	dialVariable + `=tcp:$DATABASE $CLIENT`:                    "no password",
}

var ordinary = []string{
	`mkdir -p a b && echo >a/file && ln a/file b/link && mv a/file b/ && : >b/file && rm -r a b`,
	`echo >"$BISECTD_CACHE/file" && echo A=b >>"$BISECTD_ENV"`,
	`file=$(mktemp) && echo x >$file && grep -q x $file && rm $file`,
	`grep -q kept ~/.local/bin/tool && mkdir -p ~/.cache/new ~/.local/state && echo x >~/.toolrc && grep -q x ~/.toolrc`,
	`git init -q repo && git -C repo -c user.name=n -c user.email=e commit -q --allow-empty -m m`,
	`kill -0 $(cat started) && grep -q PATH /proc/$(cat started)/environ`,
	dialVariable + `=tcp:$OTHER $CLIENT`,
	dialVariable + `=unix:$SOCKET $CLIENT`,
}

// passes returns the scripts that pass, in one attempt.
func passes(t *testing.T, place executor.Place, scripts []string) map[string]bool {
	var command strings.Builder
	for _, script := range scripts {
		fmt.Fprintf(&command, "(%s) >&2; echo $?\n", script)
	}
	log := new(attempttest.Recorder)
	order := attempt.Order{Build: "echo >built", Setup: "sleep 600 & echo $! >started", Command: []string{"sh", "-c", command.String()}}
	check(t, executor.Run(t.Context(), order, place, log))
	codes := strings.Fields(log.Text(attempt.Stdout))
	if len(codes) != len(scripts) {
		t.Fatalf("%s printed\n%s", attempttest.Summary(log.Result()), log.Text())
	}
	t.Log(log.Text(attempt.Stderr))
	passed := map[string]bool{}
	for i, script := range scripts {
		passed[script] = codes[i] == "0"
	}
	return passed
}

func TestRunsReachOnlyWhatTheGapsAdmit(t *testing.T) {
	const newest = 1000
	for name, c := range map[string]struct {
		mounts   bool
		landlock int
	}{
		"all there is": {true, newest}, "namespaces": {true, 0}, "namespaces and an old Landlock": {true, 2},
		"Landlock": {false, newest}, "an old Landlock": {false, 2}, "nothing": {false, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hidden, place := newServer(t)
			place.Confinement = confine.New(hidden).Weakened(c.mounts, c.landlock)
			scripts := append([]string{}, ordinary...)
			for script := range private {
				scripts = append(scripts, script)
			}
			gaps, passed := strings.Join(place.Confinement.Gaps(), "\n"), passes(t, place, scripts)
			for _, script := range ordinary {
				if !passed[script] {
					t.Errorf("this failed: %s", script)
				}
			}
			for script, gap := range private {
				if admitted := strings.Contains(gaps, gap) || place.Confinement.Means() == "nothing"; passed[script] != admitted {
					t.Errorf("with %s, %s passes: %v; the gaps are %q", place.Confinement.Means(), script, passed[script], gaps)
				}
			}
		})
	}
}

func TestALinkDoesNotLeadBisectdToAPrivateFile(t *testing.T) {
	hidden, place := newServer(t)
	place.Confinement = confine.New(hidden)
	log := new(attempttest.Recorder)
	order := attempt.Order{Setup: `ln -sf $DATA/secret "$BISECTD_ENV"`, Command: []string{"sh", "-c", `echo "$TEXT"`}}
	if err := executor.Run(t.Context(), order, place, log); err != nil || strings.Contains(log.Text(), "kept") || log.Result().Fault == "" {
		t.Error(errors.Join(err, errors.New(log.Text())))
	}
}
