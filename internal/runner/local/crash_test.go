package local_test

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"bisectd/internal/git"
	"bisectd/internal/runner"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/local"
)

// holderVariable makes the test binary a process that runs one attempt.
const holderVariable = "BISECTD_TEST_HOLDER"

type holderOrder struct {
	Dir, Repo, Name string
	Order           attempt.Order
}

func TestMain(m *testing.M) {
	if text := os.Getenv(holderVariable); text == "" {
		m.Run()
	} else if err := hold(text); err != nil {
		log.Fatal(err)
	}
}

// hold runs an attempt until its standard input is closed.
func hold(text string) error {
	var h holderOrder
	if err := json.Unmarshal([]byte(text), &h); err != nil {
		return err
	}
	ctx := context.Background()
	mirror, err := git.NewMirrors(filepath.Join(h.Dir, "mirrors")).Open(ctx, git.Source{Location: h.Repo})
	if err != nil {
		return err
	}
	r := local.New(local.Options{Dir: filepath.Join(h.Dir, "runner"), Environ: []string{"PATH=" + os.Getenv("PATH"), "OUT=" + h.Dir}})
	defer r.Close()
	launch := runner.Launch{Name: h.Name, Order: h.Order, Conditions: "usual", Mirror: mirror, Reporter: new(attempttest.Recorder)}
	if err := r.Start(ctx, launch); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// elsewhere runs a launch in another process, until it has written $OUT/ready.
func (b *bench) elsewhere(launch runner.Launch) (kill func()) {
	text, err := json.Marshal(holderOrder{Dir: b.dir, Repo: b.repo.Dir, Name: launch.Name, Order: launch.Order})
	b.must(err)
	holder := exec.Command(os.Args[0])
	holder.Env, holder.Stderr = append(os.Environ(), holderVariable+"="+string(text)), os.Stderr
	stdin, err := holder.StdinPipe()
	b.must(err)
	b.must(holder.Start())
	b.Cleanup(func() {
		_ = stdin.Close()
		_ = holder.Wait()
	})
	attempttest.WaitFor(b, "the other process", func() bool { return b.out("ready") != "" })
	return func() {
		b.must(holder.Process.Kill())
		_ = holder.Wait()
	}
}

var lingering = attempt.Order{
	Build:    "cp version built",
	Setup:    `sleep 600 & echo $! >"$OUT/server"; echo SERVER=$! >"$BISECTD_ENV"`,
	Command:  sh(`sleep 600 & echo $! >"$OUT/ready"; wait`),
	Teardown: `kill -0 $SERVER && cat built >>"$OUT/torn"`,
}

func (b *bench) expectLingering(want bool) {
	b.Helper()
	if server, child := attempttest.Alive(b, b.out("server")), attempttest.Alive(b, b.out("ready")); server != want || child != want {
		b.Errorf("the server is alive: %v; the command's child: %v", server, child)
	}
}

func (b *bench) expectStage(launch runner.Launch, want runner.Stage) {
	b.Helper()
	if status, err := b.Poll(b.Context(), launch); err != nil || status.Stage != want {
		b.Errorf("got %+v and %v, want %s", status, err, want)
	}
}

func TestRemoveCleansUpAfterAKilledProcess(t *testing.T) {
	b := newBench(t, local.Options{})
	launch := b.launch(1, lingering)
	launch.Order.Teardown = `test -n "$SERVER" && cat built >>"$OUT/torn"`
	b.elsewhere(launch)()
	attempttest.WaitFor(t, "its processes to end by themselves", func() bool {
		return !attempttest.Alive(t, b.out("server")) && !attempttest.Alive(t, b.out("ready"))
	})
	b.expectStage(launch, runner.Ended)
	b.must(b.Remove(t.Context(), launch))
	b.must(b.Remove(t.Context(), launch))
	b.expectLingering(false)
	b.expectStage(launch, runner.Unknown)
	if b.out("torn") != "1\n" {
		t.Errorf("the teardown wrote %q", b.out("torn"))
	}
	b.expect(b.launch(1, attempt.Order{Build: lingering.Build, Command: sh("cat built")}), "command:0", "1\n")
}

func TestOrphansNeverShareAFolderWithANewAttempt(t *testing.T) {
	for name, at := range map[string]int{"checkout": 1, "cache": 2} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, local.Options{})
			launch := b.launch(1, lingering)
			launch.Order.Teardown = `echo >"$OUT/torn"`
			b.elsewhere(launch)()
			b.complete(b.launch(at, attempt.Order{Build: lingering.Build, Command: sh(":")}))
			b.expectLingering(false)
			if b.must(b.Remove(t.Context(), launch)); b.out("torn") != "" {
				t.Error("the teardown ran after a later attempt")
			}
		})
	}
}

func TestLivingProcessKeepsItsFolders(t *testing.T) {
	b := newBench(t, local.Options{})
	launch := b.launch(1, lingering)
	b.elsewhere(launch)
	b.expect(b.launch(1, attempt.Order{Build: lingering.Build, Command: sh("cat built")}), "command:0", "1\n")
	b.expectLingering(true)
	b.must(b.Remove(t.Context(), launch))
	attempttest.WaitFor(t, "the other process to tear down", func() bool { return b.out("torn") == "1\n" })
}
