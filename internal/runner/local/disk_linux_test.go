package local_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/local"
)

// mayMountVariable is set in a test's process that has mounts of its own.
const mayMountVariable = "BISECTD_TEST_MAY_MOUNT"

// withOwnMounts says whether the test may mount. If not, it has run it in a process that may.
func withOwnMounts(t *testing.T) bool {
	if os.Getenv(mayMountVariable) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mayMountVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Fatalf("%v: %s", err, output)
	} else if err != nil || strings.Contains(string(output), "--- SKIP") {
		t.Skip("this system allows no mounts in a user namespace:", err)
	}
	return false
}

// mountDisk puts the runner's folder on a disk of 16 MiB.
func (b *bench) mountDisk() {
	dir := filepath.Join(b.dir, "runner")
	b.must(os.MkdirAll(dir, 0o777))
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=16m"); err != nil {
		b.Skip(err)
	}
	b.Cleanup(func() {
		b.Close()
		b.must(syscall.Unmount(dir, syscall.MNT_DETACH))
	})
}

func TestABuildThatFilledTheDiskLeavesNothingThatIsUsed(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	// The product is cut short and is newer than its source, as is a file in the cache. The build may not even notice.
	const build = `mkdir -p out; cat $BISECTD_CACHE/half 2>/dev/null
		if [ -e $OUT/fill ]; then echo half >$BISECTD_CACHE/half; : >out/a; cat /dev/zero >$OUT/runner/filler; cp a out/a; exit $STATUS; fi; `
	for _, keep := range [][]string{nil, {"out"}} {
		for _, status := range []string{"0", "1"} {
			t.Run(fmt.Sprint(keep, status), func(t *testing.T) {
				b := newSources(t)
				b.mountDisk()
				order := attempt.Order{Keep: keep, Env: []string{"STATUS=" + status}, Build: build + compile, Command: sh("cat out/a")}
				b.complete(b.launch(2, order))
				b.must(os.WriteFile(filepath.Join(b.dir, "fill"), nil, 0o666))
				if log := b.complete(b.launch(1, order)); !strings.Contains(log.Result().Fault, "is full; free some space") {
					t.Errorf("the fault is %q; the log:\n%s", log.Result().Fault, log.Text())
				}
				b.must(errors.Join(os.Remove(filepath.Join(b.dir, "fill")), os.Remove(filepath.Join(b.dir, "runner/filler"))))
				log := b.complete(b.launch(1, order))
				if output := log.Text(attempt.Stdout); !strings.HasPrefix(output, "a\n") || !strings.HasSuffix(output, "\n1") {
					t.Errorf("the next attempt's log:\n%s", log.Text())
				}
			})
		}
	}
}

func TestOldBuildsMakeRoomOnASmallDisk(t *testing.T) {
	if !withOwnMounts(t) {
		return
	}
	b := newBench(t, local.Options{})
	b.mountDisk()
	sized := func(at, mib int) attempt.Order {
		return attempt.Order{Builder: fmt.Sprint(at), Build: fmt.Sprintf("head -c %dM /dev/zero >app", mib), Command: sh(":")}
	}
	for at := range 6 {
		b.expect(b.launch(0, sized(at, 3)), "build:0 command:0", "")
	}
	b.expect(b.launch(0, sized(4, 3)), "command:0", "")

	// One that is larger than all before it fits at its second attempt.
	if result := b.complete(b.launch(0, sized(6, 13))).Result(); result.Fault == "" {
		t.Errorf("got %+v", result)
	}
	b.expect(b.launch(0, sized(6, 13)), "build:0 command:0", "")
}
