package format

import (
	"slices"
	"strings"
	"testing"

	"bisectd/internal/measure"
)

func TestFilesThatAreNoRepeatsGetNamesOfTheirOwn(t *testing.T) {
	for files, want := range map[string][]string{
		"out/read.json out/write.json out/write-2.json":                           {"t in read", "t in write"},
		"size-16/r.txt size-1024/r.txt":                                           {"t in size=16 r", "t in size=1024 r"},
		"Pod_load_2025-05-03T17:16:07Z.json Set_load_2025-05-03T17:16:09Z.json":   {"t in Pod load", "t in Set load"},
		"run1.json run2.json":                                                     nil,
		"r_2025-05-03T17:16:07Z.json r_2025-05-03T17:18:00Z.json":                 nil,
		"r-3fa9c01d.json r-e0b7a2c4.json r-tmp.hXkPqwZtrb.json r-tmp.Ab3dE9fGh.x": nil,
	} {
		paths := strings.Fields(files)
		reports := slices.Repeat([]Report{{Measurements: []measure.Measurement{{Name: "t", Values: []float64{1}}}}}, len(paths))
		var got []string
		for _, m := range Parts(paths, reports).Measurements {
			got = append(got, m.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gave %q, want %q", files, got, want)
		}
	}
}
