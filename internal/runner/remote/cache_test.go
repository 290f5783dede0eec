package remote

import "testing"

func TestAttemptsThatRunAtOnceShareNoCache(t *testing.T) {
	folder := t.TempDir()
	first, release := leaseCache(folder)
	second, releaseSecond := leaseCache(folder)
	defer releaseSecond()
	release()
	third, release := leaseCache(folder)
	defer release()
	if first != folder || second == folder || third != folder {
		t.Errorf("got %s, then beside it %s, then after it %s", first, second, third)
	}
}
