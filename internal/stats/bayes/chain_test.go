package bayes

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// smallChain has levels in clusters, as values far apart give, and arbitrary likelihoods.
func smallChain(rng *rand.Rand) *chain {
	steps := newStepPrior(0.2, 0.2)
	cells := []float64{-3, -2, 0, 1, 5, 80}
	c := (&Line{Shares: []float64{0.4, 0.1, 0.3, 0.2}, Odds: 2}).chain(steps.ladder(cells, 0.1), nil, nil)
	fits := table(5, len(cells))
	for _, row := range fits {
		for l := range row {
			row[l] = math.Exp(3 * rng.NormFloat64())
		}
	}
	c.likelihood = func(site int, row []float64) float64 {
		copy(row, fits[site])
		return math.Log(normalize(row))
	}
	c.segment = func(l int) Segment { return Segment{Level: cells[l]} }
	return c.weighed(0)
}

// enumerate sums over every path through a chain.
func enumerate(c *chain) (total float64, culprit, other []float64) {
	culprit, other = make([]float64, len(c.shares)), make([]float64, len(c.shares))
	var rest func(gap, level, changes int, sofar float64) float64
	rest = func(gap, level, changes int, sofar float64) float64 {
		row := make([]float64, len(c.start))
		factor := math.Exp(c.likelihood(gap, row))
		if sofar *= factor * row[level]; gap == len(c.shares) {
			return sofar
		}
		sum := rest(gap+1, level, changes, sofar)
		change := sofar * c.shares[gap] * []float64{c.odds.first, c.odds.second, c.odds.later}[min(2, changes)]
		for next := range c.start {
			worse := rest(gap+1, next, changes+1, change*c.culprit.step(level, next))
			better := rest(gap+1, next, changes+1, change*c.other.step(level, next))
			culprit[gap], other[gap], sum = culprit[gap]+worse, other[gap]+better, sum+worse+better
		}
		return sum
	}
	for level, prior := range c.start {
		total += rest(0, level, 0, prior)
	}
	return total, culprit, other
}

func TestChainAgreesWithASumOverAllPaths(t *testing.T) {
	for seed := range uint64(5) {
		c := smallChain(rand.New(rand.NewPCG(seed, 0)))
		total, culprit, other := enumerate(c)
		near(t, "the log weight", c.logWeight(), math.Log(total), 1e-9)

		p := weigh(&Line{Shares: c.shares, Negligible: 1e-3}, []model{c})
		drawn := make([]float64, len(c.shares))
		for _, draw := range p.Sample(20_000) {
			for _, segment := range draw.Segments {
				if segment.Culprit {
					drawn[segment.Site-1] += draw.Weight
				}
			}
		}
		for gap := range c.shares {
			near(t, "the probability of a culprit", p.Culprit[gap], culprit[gap]/total, 1e-9)
			near(t, "the probability of another change", p.Other[gap], other[gap]/total, 1e-9)
			near(t, "the share of draws with a culprit", drawn[gap], culprit[gap]/total, 0.02)
		}
	}
}

func TestWhiteningAgreesWithTheCovarianceMatrix(t *testing.T) {
	const n = 9
	rng := rand.New(rand.NewPCG(1, 0))
	line, values, column := &Line{Shares: []float64{0.5, 0.5}}, mat.NewVecDense(n, nil), mat.NewVecDense(n, nil)
	later := mat.NewVecDense(n, nil)
	for i := range n {
		r := Run{Site: i % 3, Value: rng.NormFloat64(), Member: i % 2}
		line.Runs = append(line.Runs, r)
		values.SetVec(i, r.Value)
		column.SetVec(i, float64(min(1, r.Site)))
		later.SetVec(i, float64(r.Site/2))
	}
	// A stray is as good as a run of endless noise.
	const stray, endless = 4, 1e12
	line.Runs[stray].stray = true
	for d, shared := range map[drift]func(early, late int) float64{
		{initial: 2, keep: 0.5, fresh: 1.5}:   func(i, j int) float64 { return 2 * math.Pow(0.5, float64(j-i)) },
		{keep: 1, fresh: 0.3}:                 func(i, _ int) float64 { return 0.3 * float64(i) },
		{keep: 1, shiftAt: 5, shift: 16}:      func(i, _ int) float64 { return 16 * float64(i/5) },
		{initial: 4, keep: 1, byMember: true}: func(i, j int) float64 { return 4 * float64(1-(j-i)%2) },
	} {
		plain := d.whiten(line, 0, true)
		for _, w := range []*whitened{plain, plain.withLuck(0.4)} {
			covariance := mat.NewDense(n, n, nil)
			covariance.Apply(func(i, j int, _ float64) float64 {
				sum := shared(min(i, j), max(i, j))
				if i%3 == j%3 {
					sum += w.luck
				}
				if i == j {
					sum++
				}
				return sum
			}, covariance)
			covariance.Set(stray, stray, endless)
			var precision mat.Dense
			if err := precision.Inverse(covariance); err != nil {
				t.Fatal(err)
			}
			near(t, "the log determinant", w.logDeterminant, math.Log(mat.Det(covariance)/endless), 1e-9)
			near(t, "the values' squares", w.squares, mat.Inner(values, &precision, values), 1e-9)
			near(t, "a column's squares", w.self[1], mat.Inner(column, &precision, column), 1e-9)
			near(t, "a column times another", w.crossed[2][1], mat.Inner(column, &precision, later), 1e-9)
			near(t, "a column times the values", w.values[1], mat.Inner(column, &precision, values), 1e-9)
		}
	}
}

func TestARunThatSplitsACertainCulpritTellsItsEntropy(t *testing.T) {
	sure := Draw{Weight: 1, Segments: []Segment{{Next: failing(0)}, {Site: 1, Culprit: true, Next: failing(1)}}}
	p := &Posterior{Culprit: []float64{1}, Draws: []Draw{sure}}
	information := p.Information([]Probe{{0, 0}, {0, 0.25}, {0, 0.5}}, Goal{Suspects: []int{math.MaxInt}})
	for i, want := range []float64{0, -0.25*math.Log(0.25) - 0.75*math.Log(0.75), math.Ln2} {
		near(t, "the information", information[i], want, 1e-7)
	}
}

// Of two suspects, the later leads. A pass at the earlier is what confirms it.
func TestInformationIsTheExpectedRiseInLogOdds(t *testing.T) {
	draw := func(weight float64, site int) Draw {
		return Draw{Weight: weight, Segments: []Segment{{Next: failing(0.1)}, {Site: site, Culprit: true, Next: failing(0.5)}}}
	}
	p := &Posterior{Culprit: []float64{0.2, 0.8}, Draws: []Draw{draw(0.2, 1), draw(0.8, 2)}}
	good, bad := []float64{0.9, 0.1}, []float64{0.5, 0.5}
	want := 0.8*stat.KullbackLeibler(good, bad) + 0.2*stat.KullbackLeibler(bad, good)
	near(t, "the information", p.Information([]Probe{{0, 1}}, Goal{Suspects: []int{1, 1}})[0], want, 1e-7)
}
