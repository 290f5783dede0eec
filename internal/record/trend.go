package record

import (
	"slices"
	"time"

	"bisectd/internal/detect/regression"
)

// Trend is what a survey has found in a series.
type Trend struct {
	Series int64
	Flips  regression.Flips
	// Change has no shape if there is none.
	Change regression.Change
}

// RankedSeries is a series with the change that it is listed by: its open regression, or else its trend's.
type RankedSeries struct {
	Series
	Job, Repo, Forge string
	// TimesTest says that it is the duration of a test of the same name.
	TimesTest bool
	// Change has no shape if there is none. It was seen at SeenAt, and its From was measured at FromAt.
	Change         regression.Change
	FromAt, SeenAt time.Time
	// Regression is 0 unless the change is one.
	Regression int64
	Status     regression.Status
	// Bisection is the newest that judges the series at the commits of a change for the worse, or 0.
	Bisection int64
	// Others counts the series that changed alike at the same commit, where it stands for them.
	Others int
}

// Health sums up a job's series.
type Health struct {
	Job, Problem string
	// Open counts its open regressions. Worse counts the series with a change that nobody has answered.
	Open, Worse, Stopped, Flaky int
	LastResultAt                *time.Time
	Overdue, Surveying          bool
}

// ExpectedBy returns when a result is overdue, after those that came at these
// times, or nil if they show no rhythm.
func ExpectedBy(times []time.Time) *time.Time {
	const day, fewestDays, mostDays, leastPatience = 24 * time.Hour, 5, 30, 3
	days := slices.CompactFunc(slices.SortedFunc(slices.Values(times), time.Time.Compare), func(a, b time.Time) bool { return a.Truncate(day).Equal(b.Truncate(day)) })
	if days = days[max(0, len(days)-mostDays):]; len(days) < fewestDays {
		return nil
	}
	patience := leastPatience * day
	for i := 1; i < len(days); i++ {
		patience = max(patience, 2*days[i].Sub(days[i-1]))
	}
	return new(slices.MaxFunc(times, time.Time.Compare).Add(patience))
}

// ChangeFilter chooses series by their change.
type ChangeFilter string

// The filters.
const (
	AnyChange  ChangeFilter = "any"
	GotWorse   ChangeFilter = "worse"
	GotBetter  ChangeFilter = "better"
	Creeps     ChangeFilter = "creep"
	HasStopped ChangeFilter = "stopped"
)

// SeriesOrder says how a list of series is sorted.
type SeriesOrder string

// The orders. ByRank has open regressions first, then what got worse or has stopped, and then the other changes, each by size and age.
const (
	ByRank  SeriesOrder = "rank"
	BySize  SeriesOrder = "size"
	ByDate  SeriesOrder = "date"
	ByFlips SeriesOrder = "flips"
	ByName  SeriesOrder = "name"
)

// ChangeFilters and SeriesOrders list them all.
var (
	ChangeFilters = []ChangeFilter{AnyChange, GotWorse, GotBetter, Creeps, HasStopped}
	SeriesOrders  = []SeriesOrder{ByRank, BySize, ByDate, ByFlips, ByName}
)
