package executor

import (
	"os"
	"testing"
	"testing/fstest"
)

func TestMemoryKills(t *testing.T) {
	const v1, v2 = "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n", "low 0\noom 9\noom_kill 3\noom_group_kill 0\n"
	for _, c := range []struct {
		groups, file, content string
		want                  int
	}{
		{"0::/user.slice/job\n", "user.slice/job/memory.events", v2, 3},
		{"0::/\n", "memory.events", v2, 3},
		{"5:pids:/job\n4:memory:/job\n0::/\n", "memory/job/memory.oom_control", v1, 3},
		{"4:memory:/kubepods/pod\n", "memory/memory.oom_control", v1, 3},
		{"0::/job\n", "other/memory.events", v2, 0},
	} {
		root := t.TempDir()
		if err := os.CopyFS(root, fstest.MapFS{c.file: {Data: []byte(c.content)}}); err != nil {
			t.Fatal(err)
		}
		if got := readCount(findMemoryEvents(root, c.groups), "oom_kill "); got != c.want {
			t.Errorf("%q with %s gives %d kills", c.groups, c.file, got)
		}
	}
}

func TestReachedLimit(t *testing.T) {
	for file, want := range map[[2]string]bool{
		{"memory.events", "max 4\noom_kill 1\n"}: true, {"memory.events", "max 0\noom_kill 1\n"}: false,
		{"memory.failcnt", "12\n"}: true, {"memory.failcnt", "0\n"}: false,
	} {
		root := t.TempDir()
		if err := os.CopyFS(root, fstest.MapFS{file[0]: {Data: []byte(file[1])}}); err != nil {
			t.Fatal(err)
		}
		if got := reachedLimit(root + "/memory.events"); got != want {
			t.Errorf("%q gives %v", file, got)
		}
	}
}
