package bisect

import "slices"

func (v *survey) isPrebuilt(at int) bool {
	_, found := slices.BinarySearch(v.Prebuilt, at)
	return found
}

// prebuiltAround returns the nearest such commit on each side of one.
func (v *survey) prebuiltAround(at int) []int {
	i, _ := slices.BinarySearch(v.Prebuilt, at)
	return v.Prebuilt[max(0, i-1):min(i+1, len(v.Prebuilt))]
}

// buildCostAt is what the first visit to a commit costs extra, in runs.
func (v *survey) buildCostAt(at int) float64 {
	if v.isPrebuilt(at) {
		return 0
	}
	return v.BuildCost
}
