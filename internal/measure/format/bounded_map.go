package format

import (
	"hash/maphash"
	"iter"
)

var hashSeed = maphash.MakeSeed()

// boundedMap is a map in order of arrival that holds about limit keys. Past that it
// keeps the first and the last, since results stand before or after a long log.
type boundedMap[K comparable, V any] struct {
	limit int
	// index goes by a 64-bit hash, which halves its size. A million keys clash once in 40 million files.
	index   map[uint64]*V
	first   []*V
	last    []uint64
	dropped bool
}

// at returns the value of a key, and whether it was made just now.
func (e *boundedMap[K, V]) at(whole K) (*V, bool) {
	key := maphash.Comparable(hashSeed, whole)
	if value, ok := e.index[key]; ok {
		return value, false
	}
	if e.index == nil {
		e.index = map[uint64]*V{}
	}
	value := new(V)
	e.index[key] = value
	if len(e.first) < e.limit {
		e.first = append(e.first, value)
		return value, true
	}
	e.dropped = true
	e.last = append(e.last, key)
	if len(e.last) > e.limit/2 {
		delete(e.index, e.last[0])
		e.last = e.last[1:]
	}
	return value, true
}

func (e *boundedMap[K, V]) len() int { return len(e.index) }

// drain yields the values in order, and lets go of each so that it can be freed.
func (e *boundedMap[K, V]) drain() iter.Seq[V] {
	values := e.first
	for _, key := range e.last {
		values = append(values, e.index[key])
	}
	*e = boundedMap[K, V]{limit: e.limit}
	return func(yield func(V) bool) {
		for i, value := range values {
			values[i] = nil
			if !yield(*value) {
				return
			}
		}
	}
}
