package git

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

var (
	revertsCommit      = regexp.MustCompile(`(?m)^[\s*>-]*(?:This r|R)everts\s+commit\s+([0-9a-f]{7,64})\b`)
	revertsPullRequest = regexp.MustCompile(`(?m)^(?:(?:This r|R)everts (?:merge request |pull request )?[\w./-]*[#!]|Merge pull request #\d+ from \S+/revert-)(\d{1,9})\b`)
	revertSubject      = regexp.MustCompile(`^Revert "(.+)"(?: \(#\d+\))?$`)
)

// undone returns what a message says that its commit reverts.
func undone(message string) []string {
	if !strings.Contains(message, "evert") {
		return nil
	}
	var targets []string
	for _, found := range revertsCommit.FindAllStringSubmatch(message, -1) {
		targets = append(targets, strings.Clone(found[1]))
	}
	for _, found := range revertsPullRequest.FindAllStringSubmatch(message, -1) {
		targets = append(targets, "#"+found[1])
	}
	return slices.Compact(targets)
}

// Revert says that the commit at position By of a line undoes the one at Of.
// Where it undoes only one commit of the branch that Of merged, Commit names that one.
type Revert struct {
	Of, By int
	Commit string
}

// Reverts finds the pairs of a first-parent chain, oldest first, in which one commit undoes another.
func (m *Mirror) Reverts(ctx context.Context, line []Commit) ([]Revert, error) {
	if len(line) < 2 {
		return nil, nil
	}
	if err := m.Ensure(ctx, line[len(line)-1].Hash); err != nil {
		return nil, err
	}
	var merged []Commit
	var edits map[string][]edit
	group, ctx := errgroup.WithContext(ctx)
	if first := slices.IndexFunc(line, Commit.IsMerge); first >= 0 {
		group.Go(func() (err error) {
			merged, err = m.log(ctx, []string{line[len(line)-1].Hash, "^" + line[first].firstParent()})
			return err
		})
	}
	group.Go(func() (err error) {
		edits, err = m.edits(ctx, line[max(0, len(line)-maxCompared):])
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return combine(revertsByMessage(line, merged), revertsByContent(line, edits)), nil
}

// arrival is a commit, with the position on the line at which it came in.
type arrival struct {
	*Commit
	at int
	// direct says that it is the line's own commit there.
	direct bool
}

// arrivals lists the commits of a line and those that its merges brought in,
// in the order of the line. Merged may hold others too.
func arrivals(line, merged []Commit) []arrival {
	waiting := make(map[string]*Commit, len(merged))
	for i := range merged {
		waiting[merged[i].Hash] = &merged[i]
	}
	all := make([]arrival, 0, max(len(line), len(merged)))
	for at := range line {
		delete(waiting, line[at].Hash)
		start := len(all)
		all = append(all, arrival{&line[at], at, true})
		for i := start; i < len(all); i++ {
			for _, parent := range all[i].Parents {
				if c := waiting[parent]; c != nil {
					delete(waiting, parent)
					all = append(all, arrival{c, at, false})
				}
			}
		}
		slices.Reverse(all[start:])
	}
	return all
}

// revertsByMessage believes what the commits say, those inside merges too.
func revertsByMessage(line, merged []Commit) []Revert {
	all := arrivals(line, merged)
	// Walking from the newest, a revert that is itself undone before it reaches
	// the line is known as such in time.
	var pairs []Revert
	withdrawn := map[string]bool{}
	targets := newTargets(all)
	for i, by := range slices.Backward(all) {
		if withdrawn[by.Hash] {
			continue
		}
		for _, of := range targets.of(i) {
			switch {
			case of.at == by.at:
				withdrawn[of.Hash] = true
			case of.direct:
				pairs = append(pairs, Revert{Of: of.at, By: by.at})
			default:
				pairs = append(pairs, Revert{Of: of.at, By: by.at, Commit: of.Hash})
			}
		}
	}
	return append(pairs, wholeBranches(all, pairs)...)
}

// wholeBranches returns a pair for each merge whose commits were all reverted,
// one by one.
func wholeBranches(all []arrival, pairs []Revert) []Revert {
	reverted, last := map[string]bool{}, map[int]int{}
	for _, pair := range pairs {
		if pair.Commit != "" {
			reverted[pair.Commit] = true
			last[pair.Of] = max(last[pair.Of], pair.By)
		}
	}
	for _, a := range all {
		if !reverted[a.Hash] && !a.IsMerge() {
			delete(last, a.at)
		}
	}
	var whole []Revert
	for of, by := range last {
		whole = append(whole, Revert{Of: of, By: by})
	}
	return whole
}

// targets finds the commits that a message names.
type targets struct {
	all []arrival
	// byName holds positions in all, rising, by the first digits of a hash, by
	// "#12" and by subject. It holds only names that some message uses.
	byName map[string][]int
}

const shortestHash = 7

func newTargets(all []arrival) targets {
	t := targets{all, map[string][]int{}}
	for _, a := range all {
		for _, name := range a.Undoes {
			t.byName[lookupKey(name)] = nil
		}
		if subject := revertedSubject(a.Subject); subject != "" {
			t.byName[subject] = nil
		}
	}
	for i, a := range all {
		for _, name := range []string{a.Hash[:shortestHash], "#" + strconv.Itoa(a.PullRequest), a.Subject} {
			if positions, wanted := t.byName[name]; wanted {
				t.byName[name] = append(positions, i)
			}
		}
	}
	return t
}

func lookupKey(name string) string {
	if strings.HasPrefix(name, "#") {
		return name
	}
	return name[:min(len(name), shortestHash)]
}

func revertedSubject(subject string) string {
	if found := revertSubject.FindStringSubmatch(subject); found != nil {
		return found[1]
	}
	return ""
}

// of returns the earlier commits that the one at position i says it reverts.
// Its subject counts only where nothing else does, as after a rebase.
func (t targets) of(i int) []arrival {
	var found []arrival
	for _, name := range t.all[i].Undoes {
		for _, at := range t.byName[lookupKey(name)] {
			if at < i && (strings.HasPrefix(name, "#") || strings.HasPrefix(t.all[at].Hash, name)) {
				found = append(found, t.all[at])
			}
		}
	}
	if subject := revertedSubject(t.all[i].Subject); len(found) == 0 && subject != "" {
		if earlier, _ := slices.BinarySearch(t.byName[subject], i); earlier == 1 {
			found = append(found, t.all[t.byName[subject][0]])
		}
	}
	return found
}

// combine keeps the earliest pair for each undone commit. A pair for a whole merge
// stands for those of its commits, and a message outranks content.
func combine(byMessage, byContent []Revert) []Revert {
	type target struct {
		of     int
		commit string
	}
	byTarget := map[target]Revert{}
	claimed := map[int][]int{}
	for _, pair := range byMessage {
		if known, ok := byTarget[target{pair.Of, pair.Commit}]; !ok || pair.By < known.By {
			byTarget[target{pair.Of, pair.Commit}] = pair
		}
		claimed[pair.By] = append(claimed[pair.By], pair.Of)
	}
	for _, pair := range byContent {
		_, known := byTarget[target{of: pair.Of}]
		if said := claimed[pair.By]; !known && (len(said) == 0 || slices.Contains(said, pair.Of)) {
			byTarget[target{of: pair.Of}] = pair
		}
	}
	var pairs []Revert
	for _, pair := range byTarget {
		if whole, ok := byTarget[target{of: pair.Of}]; pair.Commit == "" || !ok || whole.By > pair.By {
			pairs = append(pairs, pair)
		}
	}
	slices.SortFunc(pairs, func(a, b Revert) int {
		return cmp.Or(cmp.Compare(a.By, b.By), cmp.Compare(a.Of, b.Of), cmp.Compare(a.Commit, b.Commit))
	})
	return pairs
}
