package isolation

import "testing"

// Restrict makes this system one that allows no more than this: most containers have no mounts, and macOS no tracing either.
func Restrict(t *testing.T, mounts, tracing bool) {
	mount, trace := canMount, canTrace
	canMount, canTrace = func() bool { return mounts && mount() }, func() bool { return tracing && trace() }
	t.Cleanup(func() { canMount, canTrace = mount, trace })
}

// FixFolder makes a folder the only one that programs name outright.
func FixFolder(t *testing.T, folder string) {
	folders := fixedFolders
	fixedFolders = []string{folder}
	t.Cleanup(func() { fixedFolders = folders })
}
