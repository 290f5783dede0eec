package git

import (
	"cmp"
	"hash/maphash"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
)

// Changes that need each other to build nearly always share a rare name: one defines what the other uses.

const (
	// mostWords bounds the memory that relating the hunks of one diff takes.
	mostWords = 1 << 20
	// commonWord is the number of hunks or files beyond which a word that they share says nothing.
	commonWord = 16
)

// words holds the hashes of some names.
type words []uint64

func wordsOf(line string) (found words) {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }) {
		if len(word) > 1 {
			found = append(found, maphash.String(fingerprintSeed, word))
		}
	}
	return found
}

// wordsOfPath returns the name by which other files know one. A test goes by that of what it tests.
func wordsOfPath(name string) words {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return wordsOf(strings.TrimSuffix(strings.TrimPrefix(stem, "test_"), "_test"))
}

// rankByWords gives each item its place in an order that joins the closest pairs first, and otherwise keeps the given one.
func rankByWords(items []words) []int {
	holders := map[uint64][]int{}
	for i, item := range items {
		for _, word := range item {
			if held := holders[word]; len(held) <= commonWord && !slices.Contains(held, i) {
				holders[word] = append(held, i)
			}
		}
	}
	// Whole numbers add up alike in any order.
	closeness := map[[2]int]int{}
	for _, held := range holders {
		for i, b := range held {
			for _, a := range held[:i] {
				if len(held) <= commonWord {
					closeness[[2]int{a, b}] += commonWord * commonWord / (len(held) - 1) / (len(held) - 1)
				}
			}
		}
	}
	pairs := slices.SortedFunc(maps.Keys(closeness), func(p, q [2]int) int {
		return cmp.Or(closeness[q]-closeness[p], p[0]-q[0], p[1]-q[1])
	})
	// A group goes by its first item.
	groups, first := make([][]int, len(items)), make([]int, len(items))
	for i := range items {
		groups[i], first[i] = []int{i}, i
	}
	for _, pair := range pairs {
		if a, b := min(first[pair[0]], first[pair[1]]), max(first[pair[0]], first[pair[1]]); a != b {
			for _, i := range groups[b] {
				first[i] = a
			}
			groups[a], groups[b] = append(groups[a], groups[b]...), nil
		}
	}
	ranks := make([]int, len(items))
	for rank, i := range slices.Concat(groups...) {
		ranks[i] = rank
	}
	return ranks
}
