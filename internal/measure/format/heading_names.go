package format

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"bisectd/internal/measure"
)

// placeMark follows the number of a place, before a name. The collector keeps such names apart.
// It is ASCII and no letter, so that a name stays cheap to tidy and its words still give its direction.
const placeMark = "`"

// tag returns a name under which the results of one place are collected.
func (t *headingTracker) tag(name string, p place) string {
	const mostPlaces = 10_000
	if p == (place{}) && !strings.Contains(name, placeMark) {
		return name
	}
	if t.ids == nil {
		t.ids, t.places = map[place]int{{}: 0}, []place{{}}
	}
	id, known := t.ids[p]
	if !known && len(t.places) < mostPlaces {
		id, t.places = len(t.places), append(t.places, p)
		t.ids[p] = id
	} else if last := len(t.places) - 1; !known && withoutDigits(p.outer) == withoutDigits(t.places[last].outer) {
		id = last
	}
	return strconv.Itoa(id) + placeMark + name
}

// occurrence is a name at one place.
type occurrence struct {
	place
	name   *string
	values int
}

// untag gives the results their names, with a heading where that tells them apart.
func (t *headingTracker) untag(r Report) Report {
	if t.ids == nil {
		return r
	}
	byName := map[string][]occurrence{}
	r.rename(func(name *string, values int) {
		id := 0
		if number, rest, isTagged := strings.Cut(*name, placeMark); isTagged {
			id, _ = strconv.Atoi(number)
			*name = cmp.Or(measure.TidyName(rest), "value")
		}
		byName[*name] = append(byName[*name], occurrence{t.places[id], name, values})
	})
	for name, all := range byName {
		for i, label := range labels(all) {
			*all[i].name = measure.TidyName(spaced(label, name))
		}
	}
	return join([]Report{r})
}

// labels returns what tells the occurrences of one name apart. Headings that all share are left out.
func labels(all []occurrence) []string {
	outer := make([][]string, len(all))
	for i, o := range all {
		outer[i] = strings.Split(o.outer, "\n")
	}
	shared := 0
	for !slices.ContainsFunc(outer, func(path []string) bool { return shared >= len(path) || path[shared] != outer[0][shared] }) {
		shared++
	}
	near := make([]string, len(all))
	compose := func(near []string) []string {
		labels := make([]string, len(all))
		for i := range all {
			labels[i] = spaced(strings.Join(outer[i][shared:], " "), near[i])
		}
		return labels
	}
	chosen := compose(near)
	for distance := range nearLines {
		longer := make([]string, len(all))
		for i, o := range all {
			longer[i] = spaced(o.near[distance].text, near[i])
		}
		if finer := compose(longer); len(valuesBy(finer, all)) > len(valuesBy(chosen, all)) && areHeadings(all, distance, valuesBy(finer, all)) {
			near, chosen = longer, finer
		}
	}
	// Hundreds of headings that differ only in a number count something, whatever they call it.
	if len(all) > mostParts && !slices.ContainsFunc(chosen, func(label string) bool { return withoutDigits(label) != withoutDigits(chosen[0]) }) {
		clear(chosen)
	}
	return chosen
}

// mostParts is more than the benchmarks of a suite that only numbers them.
const mostParts = 200

func valuesBy(labels []string, all []occurrence) map[string]int {
	values := map[string]int{}
	for i, label := range labels {
		values[label] += all[i].values
	}
	return values
}

// areHeadings tells headings from a log, among the bare lines at some distance
// above a name. Every occurrence has a heading, and the parts that headings make are alike.
func areHeadings(all []occurrence, distance int, values map[string]int) bool {
	const alikeStart = 4
	first := all[0].near[distance].text
	standOut, startAlike := true, true
	for _, o := range all {
		if o.near[distance].text == "" {
			return false
		}
		standOut = standOut && o.near[distance].standsOut
		startAlike = startAlike && strings.HasPrefix(o.near[distance].text, first[:min(len(first), alikeStart)])
	}
	sizes := map[int]bool{}
	for _, size := range values {
		sizes[size] = true
	}
	if distance > 0 {
		return len(values) <= mostParts && len(sizes) == 1 && (startAlike || standOut)
	}
	return standOut || len(values) <= mostParts && len(sizes) == 1
}
