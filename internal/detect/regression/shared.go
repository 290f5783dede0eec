package regression

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bisectd/internal/stats"
	"bisectd/internal/stats/changepoint"
)

// A slow machine slows all the metrics of its run. So a metric is analyzed twice: as it was measured, which
// shows what moves them all, and less what its peers show of the same run, which shows its own changes sooner.

const (
	// A metric has up to mostPeers, chosen from so many of the metrics that come with it.
	mostPeers, mostCandidates = 5, 48
	// leastCorrelation makes a peer, if it is also beyond chance.
	leastCorrelation = 0.5
	// mostNoiseLeft is the share of its noise that a metric may keep, for the second analysis to be worth its false suspects.
	mostNoiseLeft = 0.8
	// stayedOdds is how much likelier it must be that the peers stayed than that they moved.
	stayedOdds = 10
)

// analyzeAll analyzes the series that have points.
func analyzeAll(series []Series) (all []*analysis) {
	// Metrics whose newest point is of one run come together, as those of one variant do.
	together := map[*Run][]*analysis{}
	for _, s := range series {
		if len(s.Points) == 0 {
			continue
		}
		c := analyze(s)
		if all = append(all, c); c.Kind == Metric && c.noise > 0 {
			newest := s.Points[len(s.Points)-1].Run
			together[newest] = append(together[newest], c)
		}
	}
	for _, metrics := range together {
		cancelSharedNoise(metrics)
	}
	return all
}

// candidate is a metric that may be another's peer.
type candidate struct {
	of *analysis
	// surprises has a place for each run, with 0 where the metric has no point.
	surprises []float64
	// pattern holds the older ones, clipped and scaled so that the product of two patterns is their correlation.
	pattern []float64
}

func cancelSharedNoise(metrics []*analysis) {
	if len(metrics) < 2 {
		return
	}
	places := map[*Run]int{}
	for _, c := range metrics {
		for _, p := range c.Points {
			if _, known := places[p.Run]; !known {
				places[p.Run] = len(places)
			}
		}
	}
	candidates := make([]candidate, min(len(metrics), mostCandidates))
	for i := range candidates {
		candidates[i] = metrics[i*len(metrics)/len(candidates)].asCandidate(places)
	}
	for _, c := range metrics {
		if peers := c.asCandidate(places).peersAmong(candidates); len(peers) > 0 {
			c.own = c.without(peers, places)
		}
	}
}

// settled is how many of the points are too old to be of a change that is only suspected.
func (c *analysis) settled() int { return max(0, len(c.values)-lastingPoints) }

func (c *analysis) asCandidate(places map[*Run]int) candidate {
	own := candidate{c, make([]float64, len(places)), make([]float64, len(places))}
	for i, p := range c.Points {
		place := places[p.Run]
		if own.surprises[place] = c.surprises[i]; i < c.settled() {
			own.pattern[place] = clipped(c.surprises[i])
		}
	}
	floats.Scale(1/floats.Norm(own.pattern, 2), own.pattern)
	return own
}

func (own candidate) peersAmong(candidates []candidate) (peers []candidate) {
	const beyondChance = 4
	least := max(leastCorrelation, beyondChance/math.Sqrt(float64(own.of.settled())))
	correlations := map[*analysis]float64{}
	for _, other := range candidates {
		if r := floats.Dot(own.pattern, other.pattern); r >= least && other.of != own.of {
			peers, correlations[other.of] = append(peers, other), r
		}
	}
	slices.SortStableFunc(peers, func(a, b candidate) int { return cmp.Compare(correlations[b.of], correlations[a.of]) })
	return peers[:min(len(peers), mostPeers)]
}

// sharedWith returns the part of each value that some peers show too, and the noise that is left without it, in proportion.
func (c *analysis) sharedWith(peers []candidate, places map[*Run]int) (shared []float64, left float64) {
	shared, ofRun := make([]float64, len(c.values)), make([]float64, len(peers))
	var together, squares, own float64
	for i, p := range c.Points {
		for j, peer := range peers {
			ofRun[j] = peer.surprises[places[p.Run]]
		}
		slices.Sort(ofRun)
		if shared[i] = stats.Median(ofRun); i < c.settled() {
			together += clipped(shared[i]) * clipped(c.surprises[i])
			squares += clipped(shared[i]) * clipped(shared[i])
			own += clipped(c.surprises[i]) * clipped(c.surprises[i])
		}
	}
	floats.Scale(c.noise*together/squares, shared)
	return shared, math.Sqrt(max(0, own-together*together/squares))
}

// without returns the analysis of a metric less the noise that it shares with its peers, or nil if that is little.
// A few metrics may stray together where the others would outvote them, so it keeps only the closest if they leave clearly less.
func (c *analysis) without(peers []candidate, places map[*Run]int) *analysis {
	shared, least := c.sharedWith(peers, places)
	least *= mostNoiseLeft
	for count := len(peers) - 1; count > 0; count-- {
		if ofFewer, left := c.sharedWith(peers[:count], places); left < least {
			peers, shared, least = peers[:count], ofFewer, left
		}
	}
	if sum := floats.Sum(shared); math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil
	}
	rest := c.Series
	rest.Points = slices.Clone(c.Points)
	for i := range rest.Points {
		rest.Points[i].Value -= c.turn(shared[i])
	}
	own := analyze(rest)
	if own.shared = shared; own.noise > mostNoiseLeft*c.noise {
		return nil
	}
	for _, peer := range peers {
		own.peers = append(own.peers, peer.of)
	}
	return own
}

// peersStepped says that half of the peers have a lasting change close by. Their
// noise is then only as true as those are placed, and so is the detection.
func (s detection) peersStepped() bool {
	stepped := 0
	for _, peer := range s.peers {
		if slices.ContainsFunc(peer.changes, func(c changepoint.ChangePoint) bool { return c.Confirmed && s.isNear(peer.Points[c.Index].Commit) }) {
			stepped++
		}
	}
	return 2*stepped >= len(s.peers)
}

// peersStayed says that over some points the shared noise is clearly where it was
// before them, and has not moved by an amount. Only then is a change of that size the metric's own.
func (c *analysis) peersStayed(start, index, end int, amount float64) bool {
	if index-start < 1 || index < lastingPoints || end <= index {
		return false
	}
	moved := stat.Mean(c.shared[index:end], nil) - stat.Mean(c.shared[start:index], nil)
	variance := stat.Variance(c.shared[:index], nil) * (1/float64(end-index) + 1/float64(index-start))
	return amount*(amount/2-moved) >= math.Log(stayedOdds)*variance
}

// withOwn adds to a metric's detections those that show without the shared noise. One that shows both ways is one.
func (c *analysis) withOwn(found []detection) []detection {
	measured := len(found)
	for _, own := range c.own.detections() {
		step := own.after - own.before
		// Most spikes are a metric's own, and one far enough out shows as measured. Or it may be the peers that got better.
		if own.end-own.index < 2 || !own.peersStayed(own.start, own.index, own.end, -step) || own.peersStepped() {
			continue
		}
		at := slices.IndexFunc(found[:measured], func(s detection) bool {
			sameLevels := s.before < own.before+step/2 && own.before < s.before/2+s.after/2
			return s.twin == nil && (s.span.overlaps(own.span) || sameLevels && s.isNear(own.likeliest.bad))
		})
		if at < 0 {
			found = append(found, own)
			continue
		}
		// The quieter analysis places a step better, but sees only a part of one that moved the peers too.
		// One that lasts leads all the same, or a slow night would pass for its size, and the next for its end.
		lead, twin := found[at], own
		if own.lasting && !lead.lasting || own.lasting == lead.lasting && 3*step >= 2*(lead.after-lead.before) {
			lead, twin = own, lead
		}
		lead.twin = &twin
		found[at] = lead
	}
	return found
}
