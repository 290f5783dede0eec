package terminal

import (
	"fmt"
	"strings"
	"testing"

	"bisectd/internal/detect"
)

func TestChangesArePlottedAndPlaced(t *testing.T) {
	var table strings.Builder
	table.WriteString("date,commit,latency (ms),score\n")
	for i := range 20 {
		latency, score := fmt.Sprint(200+i%3), 90+i%2
		if i >= 12 {
			latency, score = fmt.Sprint(300+i%3), 60+i%2
		} else if i == 11 {
			latency = ""
		}
		fmt.Fprintf(&table, "2025-03-%02d,c%d,%s,%d\n", i+1, i, latency, score)
	}
	result, err := detect.Table(strings.NewReader(table.String()), detect.Options{})
	if err != nil {
		t.Fatal(err)
	}
	got := Changes(result, 80)
	for _, want := range []string{"latency: 19 points, 1 gap, higher is worse\n302 ms │", "▲ confirmed regression  row 12  2025-03-13  c10..c12  201 ms → 301 ms  +49.8%", "─▼─"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
