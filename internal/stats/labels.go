package stats

// Labels numbers the values of a category from 0, in the order in which they are first seen.
type Labels[K comparable] map[K]int

// Number gives a new value the next number.
func (l Labels[K]) Number(value K) int {
	if _, known := l[value]; !known {
		l[value] = len(l)
	}
	return l[value]
}
