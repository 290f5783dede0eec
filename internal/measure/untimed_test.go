package measure_test

import (
	"testing"

	"bisectd/internal/measure"
)

func TestUntimed(t *testing.T) {
	for written, want := range map[string]bool{
		"MiB": true, "B/op": true, "allocs/op": true, "instructions": true,
		"ms": false, "ns/op": false, "MB/s": false, "rps": false, "req": false, "%": false, "": false,
	} {
		if got := measure.Untimed(measure.UnitOf(written).Base); got != want {
			t.Errorf("%q is untimed: %v", written, got)
		}
	}
}
