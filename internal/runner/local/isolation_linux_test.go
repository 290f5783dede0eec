package local_test

import (
	"path/filepath"
	"slices"
	"testing"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/local"
)

func TestALeftoverIsFoundAndHiddenButNeverChanged(t *testing.T) {
	for _, mounts := range []bool{true, false} {
		home := t.TempDir()
		b := newBench(t, local.Options{Environ: []string{"HOME=" + home}})
		if !mounts {
			local.ForbidMounts(b.Runner)
		}
		run := func(at int, isolation *attempt.Isolation) *attempt.Isolated {
			script := `mkdir -p ~/app ~/logs; cat ~/app/memo || cp version ~/app/memo; cat ~/app/memo >>~/seen; echo >>~/logs/all`
			result := b.complete(b.launch(at, attempt.Order{Command: sh(script), Isolation: isolation})).Result()
			return result.Isolated
		}
		run(0, nil)
		folder := filepath.Join(home, "app")
		if used := run(1, &attempt.Isolation{Trace: true}).Used; !slices.Equal(used, []attempt.Leftover{{Path: folder, Sign: attempt.MadeByRun}}) {
			t.Errorf("the trace gave %v", used)
		}
		hidden := run(2, &attempt.Isolation{Hide: []string{folder}})
		if seen, memo := read(filepath.Join(home, "seen")), read(filepath.Join(folder, "memo")); seen != "0\n0\n2\n" || memo != "0\n" || len(hidden.Remade) != 1 {
			t.Errorf("with mounts %t, the runs saw %q and left %q: %+v", mounts, seen, memo, hidden)
		}
	}
}

func TestAFileThatRunsSaveAgainUnchangedIsStillTheFirstOnes(t *testing.T) {
	home := t.TempDir()
	b := newBench(t, local.Options{Environ: []string{"HOME=" + home}})
	command := sh(`memo=$(cat ~/memo || cat version); echo "$memo" >~/memo; count=$(cat ~/count); echo "x$count" >~/count`)
	b.complete(b.launch(0, attempt.Order{Command: command}))
	used := b.complete(b.launch(1, attempt.Order{Command: command, Isolation: &attempt.Isolation{Trace: true}})).Result().Isolated.Used
	want := []attempt.Leftover{{Path: filepath.Join(home, "memo"), Sign: attempt.MadeByRun}, {Path: filepath.Join(home, "count"), Sign: attempt.WrittenByRuns}}
	if !slices.Equal(used, want) {
		t.Errorf("the trace gave %v, want %v", used, want)
	}
}
