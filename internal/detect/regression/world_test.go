package regression

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"bisectd/internal/bisect"
	"bisectd/internal/bisect/compare"
	"bisectd/internal/measure"
)

var seeds = flag.Int("seeds", 12, "how many worlds each simulation plays")

// perNight commits land between two nights.
const perNight = 10

// law gives a series' value at a commit, in CI or else on bisectd's own machine.
type law func(r *rand.Rand, position int, inCI bool) float64

// noisy is a metric with 3% noise that each step multiplies from its commit on.
func noisy(steps map[int]float64) law {
	return func(r *rand.Rand, position int, _ bool) float64 {
		value := 2.5 * math.Exp(0.03*r.NormFloat64())
		for at, factor := range steps {
			if position >= at {
				value *= factor
			}
		}
		return value
	}
}

// spiky makes a share of a metric's runs far too slow.
func spiky(share float64, usual law) law {
	return func(r *rand.Rand, position int, inCI bool) float64 {
		if r.Float64() < share {
			return usual(r, position, inCI) * (1.1 + 0.3*r.ExpFloat64())
		}
		return usual(r, position, inCI)
	}
}

// failing is a test whose failure rate changes at a commit.
func failing(before float64, at int, after float64) law {
	return func(r *rand.Rand, position int, _ bool) float64 {
		if draw := r.Float64(); position < at && draw < before || position >= at && draw < after {
			return 1
		}
		return 0
	}
}

// world is a job whose truth is planted. Its rechecks are real comparisons.
type world struct {
	t        testing.TB
	r        *rand.Rand
	settings Settings
	series   []Series
	laws     []law
	// culprits are the commits that a bisection can find.
	culprits []int
	// slowness is how many reviews a task takes.
	slowness int
	// alone has each series analyzed without the others.
	alone bool

	regressions []Regression
	reviews     int
	due         map[[2]int]int
	judged      map[[2]int][]int64
	raised      int
	runs        int
	bisected    []span
}

func newWorld(t testing.TB, seed int) *world {
	return &world{
		t: t, r: rand.New(rand.NewPCG(uint64(seed), 7)), slowness: seed % 4, due: map[[2]int]int{}, judged: map[[2]int][]int64{},
		settings: Settings{Recheck: true, Bisect: true, MaxRuns: 1000, Budget: Budget{Runs: 300}},
	}
}

func (w *world) add(count int, kind Kind, l law) {
	for range count {
		w.laws = append(w.laws, l)
		w.series = append(w.series, Series{ID: int64(len(w.laws)), Kind: kind, Worse: measure.Higher})
	}
}

// measure adds a night's points without a review.
func (w *world) measure(night int, imported bool) {
	const kept = 100
	run := &Run{Commit{fmt.Sprint(night * perNight), night * perNight}, imported}
	for i, s := range w.series {
		at, _ := slices.BinarySearchFunc(s.Points, run.Position+1, func(p Point, position int) int { return p.Position - position })
		points := slices.Insert(s.Points, at, Point{run, w.laws[i](w.r, run.Position, true)})
		w.series[i].Points = points[max(0, len(points)-kept):]
	}
}

// nights measures and reviews the nights from first to last.
func (w *world) nights(first, last int) {
	for night := first; night <= last; night++ {
		w.measure(night, false)
		w.review()
	}
}

// history measures the nights before this one, as an import would.
func (w *world) history(nights int) {
	for night := range nights {
		w.measure(night, true)
	}
}

// review reviews until nothing changes, as a server does.
func (w *world) review() {
	w.reviews++
	for round := 0; ; round++ {
		w.finishTasks()
		updates := review(w.settings, w.analyses(), w.regressions)
		if len(updates) == 0 {
			return
		}
		// A regression takes a round for each of its tasks, and may leave a series to open another.
		if round > 4*(len(w.series)+1) {
			w.t.Fatalf("the reviews do not settle: %v", w)
		}
		for _, update := range updates {
			w.apply(update)
		}
	}
}

func (w *world) analyses() (all []*analysis) {
	if !w.alone {
		return analyzeAll(w.series)
	}
	for _, s := range w.series {
		all = append(all, analyze(s))
	}
	return all
}

func (w *world) apply(update Update) {
	if update.ID == 0 {
		update.ID = int64(len(w.regressions) + 1)
		w.regressions = append(w.regressions, Regression{})
	}
	if update.Good.Position >= update.Bad.Position {
		w.t.Fatalf("an empty range: %+v", update)
	}
	if update.Raised {
		w.raised++
	}
	update.Tasks = w.regressions[update.ID-1].Tasks
	if update.Order != nil {
		w.judged[[2]int{int(update.ID - 1), len(update.Tasks)}] = w.judgedBy(update)
		w.due[[2]int{int(update.ID - 1), len(update.Tasks)}] = w.reviews + w.slowness
		update.Tasks = append(update.Tasks, Task{Order: *update.Order})
		if update.Order.Purpose == Bisection {
			w.bisected = append(w.bisected, update.span())
		}
	}
	w.regressions[update.ID-1] = update.Regression
}

func (w *world) finishTasks() {
	for i, r := range w.regressions {
		for j, task := range r.Tasks {
			switch {
			case task.Finding != Pending || w.due[[2]int{i, j}] > w.reviews:
			case task.Purpose == Recheck:
				r.Tasks[j].Finding, r.Tasks[j].Verdicts = w.recheck(r, task.Order, w.judged[[2]int{i, j}])
			default:
				r.Tasks[j].Finding, r.Tasks[j].Verdicts = w.bisect(r, w.judged[[2]int{i, j}])
			}
		}
	}
}

func (s span) holds(position int) bool {
	return s.good.Position < position && position <= s.bad.Position
}

// judgedBy returns the series that an order is about: all metrics, or all tests.
func (w *world) judgedBy(update Update) (judged []int64) {
	kind := w.series[update.Shifts[0].Series-1].Kind
	for _, shift := range update.Shifts {
		if w.series[shift.Series-1].Kind == kind {
			judged = append(judged, shift.Series)
		}
	}
	if kind == Metric {
		judged = append(judged, update.Order.Bystanders...)
	}
	return judged
}

func (w *world) recheck(r Regression, order Order, judged []int64) (Finding, map[int64]Verdict) {
	settings := bisect.Settings{Kind: bisect.PassFail, Worse: measure.Higher, MinEffect: order.MinEffect, Confidence: order.Confidence, MaxRuns: order.MaxRuns, Slots: 1}
	var sides compare.Evidence
	if w.series[judged[0]-1].Kind == Metric {
		settings.Kind = bisect.Metric
	}
	if settings.Kind == bisect.Metric && len(judged) > 1 {
		for _, id := range judged {
			sides.Metrics = append(sides.Metrics, bisect.SuiteMetric{Name: fmt.Sprint(id), Worse: measure.Higher})
		}
	}
	comparison := compare.Decide(settings, sides)
	for ; comparison.State == compare.Running; comparison = compare.Decide(settings, sides) {
		run := bisect.Run{At: comparison.Next[0]}
		value := func(id int64) float64 { return w.laws[id-1](w.r, []Commit{r.Good, r.Bad}[run.At].Position, false) }
		if sides.Metrics == nil {
			run.Value = value(judged[0])
			run.Failed = settings.Kind == bisect.PassFail && run.Value == 1
		} else {
			run.Values = map[string]float64{}
			for _, id := range judged {
				run.Values[fmt.Sprint(id)] = value(id)
			}
		}
		sides.Runs = append(sides.Runs, run)
		w.runs++
	}
	finding := map[compare.State]Finding{compare.Worse: Worse, compare.Same: NotWorse, compare.Better: NotWorse, compare.Inconclusive: Void}[comparison.State]
	verdicts := map[int64]Verdict{}
	for _, id := range judged {
		at := slices.IndexFunc(comparison.Metrics, func(m compare.MetricDecision) bool { return m.Name == fmt.Sprint(id) })
		switch {
		case sides.Metrics == nil:
			verdicts[id] = Verdict{Finding: finding}
		case at < 0 || comparison.Metrics[at].State == compare.Better:
			verdicts[id] = Same(order.MinEffect)
		case comparison.Metrics[at].State == compare.Worse:
			verdicts[id] = Verdict{Finding: Worse}
		default:
			verdicts[id] = Undecided(order.MinEffect, comparison.Metrics[at].Effect.Size)
		}
	}
	return finding, verdicts
}

// bisect finds every culprit in the range that makes a judged series worse.
func (w *world) bisect(r Regression, judged []int64) (Finding, map[int64]Verdict) {
	finding, verdicts := NotWorse, map[int64]Verdict{}
	for _, id := range judged {
		level := func(position int) (sum float64) {
			for draws, i := rand.New(rand.NewPCG(1, 1)), 0; i < 100; i++ {
				sum += w.laws[id-1](draws, position, false)
			}
			return sum
		}
		verdicts[id] = Verdict{Finding: NotWorse}
		if slices.ContainsFunc(w.culprits, func(at int) bool { return r.span().holds(at) && level(at) != level(at-1) }) {
			finding, verdicts[id] = Worse, Verdict{Finding: Worse}
		}
	}
	return finding, verdicts
}

func (w *world) with(status Status) []Regression {
	return slices.DeleteFunc(slices.Clone(w.regressions), func(r Regression) bool { return r.Status != status })
}

// foundOnce says that each culprit was raised once and bisected once, on a range that holds it.
func (w *world) foundOnce() bool {
	for _, culprit := range w.culprits {
		if !slices.ContainsFunc(w.bisected, func(s span) bool { return s.holds(culprit) }) {
			return false
		}
	}
	return len(w.bisected) == len(w.culprits) && w.raised == len(w.culprits)
}

func (w *world) String() string {
	text := fmt.Sprintf("raised %d, bisected %v", w.raised, w.bisected)
	for _, r := range w.regressions {
		text += fmt.Sprintf("\n\t%s %v %d series %+v %v %s", r.Status, r.span(), len(r.Shifts), r.Shifts[0], r.Tasks, r.Reason)
	}
	return text
}
