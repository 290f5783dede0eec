package render

import "testing"

func TestABoundIsRoundedUp(t *testing.T) {
	for share, want := range map[float64]string{0.0199: "2%", 0.02: "2%", 0.0201: "2.1%", 0.101: "11%", 0.00314: "0.32%", 0.1: "10%"} {
		if got := Percent(roundUp(share)); got != want {
			t.Errorf("%v reads %s, want %s", share, got, want)
		}
	}
}
