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
	raised      int
	runs        int
	bisected    []span
}

func newWorld(t testing.TB, seed int) *world {
	return &world{
		t: t, r: rand.New(rand.NewPCG(uint64(seed), 7)), slowness: seed % 4, due: map[[2]int]int{},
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
	if update.Order != nil {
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
				r.Tasks[j].Finding = w.recheck(r, task.Order)
			case slices.ContainsFunc(w.culprits, r.span().holds):
				r.Tasks[j].Finding = Worse
			default:
				r.Tasks[j].Finding = NotWorse
			}
		}
	}
}

func (s span) holds(position int) bool {
	return s.good.Position < position && position <= s.bad.Position
}

func (w *world) recheck(r Regression, order Order) Finding {
	first := r.Shifts[0].Series - 1
	settings := bisect.Settings{Kind: bisect.PassFail, Worse: measure.Higher, MinEffect: order.MinEffect, Confidence: order.Confidence, MaxRuns: order.MaxRuns, Slots: 1}
	if w.series[first].Kind == Metric {
		settings.Kind = bisect.Metric
	}
	for sides := (compare.Evidence{}); ; w.runs++ {
		comparison := compare.Decide(settings, sides)
		if comparison.State != compare.Running {
			return map[compare.State]Finding{
				compare.Worse: Worse, compare.Same: NotWorse, compare.Better: NotWorse, compare.Inconclusive: Void,
			}[comparison.State]
		}
		side := comparison.Next[0]
		value := w.laws[first](w.r, []Commit{r.Good, r.Bad}[side].Position, false)
		sides.Runs = append(sides.Runs, bisect.Run{At: side, Sample: bisect.Sample{Value: value, Failed: settings.Kind == bisect.PassFail && value == 1}})
	}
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
