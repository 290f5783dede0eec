package isolation_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/attempt/attempttest"
	"bisectd/internal/runner/executor"
	"bisectd/internal/runner/isolation"
)

// machine runs a job's attempts. FIXED is a folder that no variable of the system's leads to, as /tmp is on macOS.
type machine struct {
	*testing.T
	home, fixed string
	around      isolation.Surroundings
}

func newMachine(t *testing.T, mounts, tracing bool) machine {
	m, own := machine{T: t, home: t.TempDir(), fixed: t.TempDir()}, t.TempDir()
	isolation.Restrict(t, mounts, tracing)
	isolation.FixFolder(t, m.fixed)
	m.around = isolation.Surroundings{
		Own: []string{own}, Spans: isolation.SpanFile(filepath.Join(own, "spans")),
		Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.home, "TMPDIR=" + t.TempDir(), "FIXED=" + m.fixed},
	}
	return m
}

func (m machine) run(version, script string, asked *attempt.Isolation) *attempt.Isolated {
	m.Helper()
	folder := func() string {
		dir, _ := os.MkdirTemp(m.around.Own[0], "")
		return dir
	}
	order := attempt.Order{Command: []string{"sh", "-c", script}, Env: []string{"VERSION=" + version}, Isolation: asked}
	place := executor.Place{Dir: folder(), Cache: folder(), Scratch: folder(), Environ: m.around.Env, OnRan: func(*attempt.Result) error { return nil }}
	began, _ := os.Stat(place.Dir)
	defer m.around.Spans.Add(began.ModTime(), time.Time{})
	heard := new(attempttest.Recorder)
	if err := isolation.Apply(order, &place, m.around); err != nil {
		m.Fatal(err)
	}
	if err := executor.Run(m.Context(), order, place, heard); err != nil {
		m.Fatal(err)
	}
	return heard.Result().Isolated
}

func (m machine) wantUsed(script string, want ...attempt.Leftover) {
	m.Helper()
	if used := m.run("1", script, &attempt.Isolation{Trace: true}).Used; !slices.Equal(used, want) {
		m.Errorf("got %v, want %v", used, want)
	}
}

func read(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return string(content)
}

func TestALeftoverIsFoundAndHiddenButNeverChanged(t *testing.T) {
	const script = `mkdir -p ~/app ~/logs; cat ~/app/memo || echo $VERSION >~/app/memo; cat ~/app/memo >>~/seen; echo >>~/logs/all`
	for _, mounts := range []bool{true, false} {
		m := newMachine(t, mounts, true)
		folder := filepath.Join(m.home, "app")
		m.run("0", script, nil)
		m.wantUsed(script, attempt.Leftover{Path: folder, Sign: attempt.MadeByRun})
		hidden := m.run("2", script, &attempt.Isolation{Hide: []string{folder}})
		if seen, memo := read(m.home, "seen"), read(folder, "memo"); seen != "0\n0\n2\n" || memo != "0\n" || len(hidden.Remade) != 1 {
			t.Errorf("with mounts %t, the runs saw %q and left %q: %+v", mounts, seen, memo, hidden)
		}
	}
}

func TestAFileThatRunsSaveAgainUnchangedIsStillTheFirstOnes(t *testing.T) {
	const script = `memo=$(cat ~/memo || echo $VERSION); echo "$memo" >~/memo; count=$(cat ~/count); echo "x$count" >~/count`
	m := newMachine(t, true, true)
	m.run("0", script, nil)
	m.wantUsed(script, attempt.Leftover{Path: filepath.Join(m.home, "memo"), Sign: attempt.MadeByRun}, attempt.Leftover{Path: filepath.Join(m.home, "count"), Sign: attempt.WrittenByRuns})
}

func TestWithoutTracingWhatEarlierRunsWroteIsSuspected(t *testing.T) {
	const script = `mkdir -p ~/.cache/app; cat ~/.cache/app/memo || echo $VERSION >~/.cache/app/memo; echo >>~/.cache/app.log; echo >~/Documents/letter`
	m := newMachine(t, false, false)
	user := m
	user.around.Spans = ""
	user.run("", `mkdir ~/.cache ~/Documents; echo >~/.cache/older; sleep 0.05`, nil)
	m.run("0", script, nil)
	m.wantUsed(script, attempt.Leftover{Path: filepath.Join(m.home, ".cache/app"), Sign: attempt.AmongTemporaries})
}

func TestWithoutTracingAFileAtAFixedPathIsSuspectedIfItIsRead(t *testing.T) {
	const script = `[ -e $FIXED/memo ] || echo $VERSION | tee $FIXED/memo >$FIXED/output; cat $FIXED/memo`
	m := newMachine(t, false, false)
	m.run("0", script, nil)
	m.wantUsed(script, attempt.Leftover{Path: filepath.Join(m.fixed, "memo"), Sign: attempt.MadeByRun})
}
