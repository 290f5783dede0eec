package quantity_test

import (
	"testing"

	"bisectd/internal/quantity"
)

func TestUntimed(t *testing.T) {
	for written, want := range map[string]bool{
		"MiB": true, "B/op": true, "allocs/op": true, "instructions": true,
		"ms": false, "ns/op": false, "MB/s": false, "rps": false, "req": false, "%": false, "": false,
	} {
		if got := quantity.Untimed(quantity.Of(written).Base); got != want {
			t.Errorf("%q is untimed: %v", written, got)
		}
	}
}
