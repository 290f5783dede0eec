package filestat

import (
	"os"
	"time"
)

// Tick is the coarsest step of the clock that stamps files.
const Tick = 10 * time.Millisecond

// Now returns the time that a file in a folder would get, or the clock's if that is
// earlier. The files' clock lags, on a busy virtual machine by more than its Tick.
func Now(folder string) time.Time {
	now := time.Now()
	file, err := os.CreateTemp(folder, "clock")
	if err != nil {
		return now
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.ModTime().Before(now) {
		return info.ModTime()
	}
	return now
}
