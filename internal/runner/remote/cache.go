package remote

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const slotPrefix = ".slot-"

// leaseCache returns a cache that no other attempt is using: the folder itself, or else one
// within it. Two trees that built into one folder at once would test each other's products.
// Where files cannot be locked, as on a volume that is read-only, it is the folder itself.
func leaseCache(folder string) (cache string, release func()) {
	_ = os.MkdirAll(folder, 0o777) // The caller makes it too, and reports a failure.
	for slot := 0; ; slot++ {
		cache = filepath.Join(folder, fmt.Sprint(slotPrefix, slot))
		lock := flock.New(cache+".lock", flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
		locked, err := lock.TryLock()
		if err != nil || slot == 0 {
			cache = folder
		}
		if err != nil || locked {
			return cache, func() { _ = lock.Unlock() }
		}
	}
}
