package inquiries

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"bisectd/internal/bisect"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/outcome"
	"bisectd/internal/store"
)

// A file that one run leaves outside its checkout may answer for all later ones, which then read their commits'
// code and ignore it. So before two ends are called alike, one run is traced. If it uses files that runs may have
// left, both ends are run with those hidden. If they then differ, the runs so far cease to count, and the search
// begins again with the files hidden from every run.

const (
	// quickFirstRun is the seconds up to which a build and a first run are worth repeating for a check.
	quickFirstRun = 10
	// runsPerIsolated is how many runs of an end call for one with the files hidden.
	runsPerIsolated = 8
	// reservedForChecks is the runs that a budget must have left: a trace, a trial and two at each end.
	reservedForChecks = 6
)

// partChecks takes out of the evidence the finished checks and, once isolated runs count, the runs that were not.
func (s *snapshot) partChecks() {
	if at := slices.IndexFunc(s.runs, func(run record.Run) bool { return run.Isolation != nil && run.Isolation.Counts }); at >= 0 {
		s.isolation = s.runs[at].Isolation
	}
	s.runs = slices.DeleteFunc(slices.Clone(s.runs), func(run record.Run) bool {
		switch {
		case run.InFlight():
			return false
		case run.IsCheck():
			s.checks = append(s.checks, run)
		case s.isolation != nil && run.Isolation == nil && run.Origin == record.Planned:
			s.exposed = append(s.exposed, run)
		default:
			return false
		}
		return true
	})
}

// checkIsolated holds back an all-clear until the ends are known to be alike without the files that runs left.
func (e *Coordinator) checkIsolated(ctx context.Context, s *snapshot, step *store.Step) error {
	if s.isolation != nil || !s.Spec.MayKeepFiles() {
		return nil
	}
	if due, err := e.clearsNowOrAtItsBudget(ctx, s, *step); err != nil || !due {
		return err
	}
	traces := s.checksLike(attempt.Isolation{Trace: true})
	if len(traces) == 0 || s.lacksHost(traces) && !s.spent() {
		end, clean := s.endToTrace()
		return e.runCheck(ctx, s, step, end, 1, attempt.Isolation{Trace: true, Clean: clean, Build: clean}, "seeing which files a run uses outside its checkout")
	}
	used := usedBy(traces)
	for suspects := used; slices.ContainsFunc(suspects, isSuspect); {
		isolation := hiding(suspects, traces[0].Isolation.Clean)
		why := "running the ends without " + plain.Line(firstFew(isolation.Hide)) + ", which other runs may have left"
		runs := s.checksLike(isolation)
		good, bad := at(runs, s.good), at(runs, s.bad)
		if len(good) == 0 {
			return e.runCheck(ctx, s, step, s.good, 1, isolation, why)
		}
		if fewer := s.withoutInputs(suspects, good[0]); len(fewer) < len(suspects) {
			suspects = fewer
			continue
		}
		if s.differIsolated(good, bad, true) {
			return e.beginIsolated(ctx, s, step, isolation)
		}
		for _, end := range []record.CandidateTree{s.bad, s.good} {
			done := at(runs, end)
			if lacking := s.checksWanted(end, done) - len(done); lacking > 0 && (len(done) == 0 || !s.spent()) {
				return e.runCheck(ctx, s, step, end, lacking, isolation, why)
			}
		}
		if s.differIsolated(good, bad, false) {
			return e.beginIsolated(ctx, s, step, isolation)
		}
		break
	}
	if !cleared(*step) {
		return nil
	}
	if traced := traces[0]; traced.Reading.Outcome == outcome.Failure && all(at(s.counted(), traced.Candidate), outcome.Pass) {
		step.Standing.Notes = append(step.Standing.Notes, fmt.Sprintf("Run %d failed, and does not count: it was traced to see which files it uses, which slows a run and may keep it from sudo.", traced.ID))
	}
	if path := s.unhidden(used, attempt.WrittenByRuns); path != "" {
		step.Standing.Notes = append(step.Standing.Notes, fmt.Sprintf("Runs read and write %s, outside the checkout, and none could be made without it. If it keeps results, remove it in --setup.", plain.Line(path)))
	}
	if path := s.unhidden(used, attempt.MadeByRun); path != "" {
		withhold(step, record.State(bisect.Inconclusive), fmt.Sprintf("The ends seem alike, but that may depend on which commit ran first: one run made %s, later ones used it, "+
			"and no run could be made without it. Keep it in the checkout or in $BISECTD_CACHE, or remove it in --setup.", plain.Line(path)))
	}
	return nil
}

// clearsNowOrAtItsBudget also holds for a search that would clear the range with too few runs left to check that.
func (e *Coordinator) clearsNowOrAtItsBudget(ctx context.Context, s *snapshot, step store.Step) (bool, error) {
	if step.State != record.Running || s.Spec.MaxRuns-s.made() > reservedForChecks+s.Spec.Slots {
		return cleared(step), nil
	}
	ended := *s
	ended.runs, ended.lossy = slices.DeleteFunc(slices.Clone(s.runs), record.Run.InFlight), nil
	ended.Spec.MaxRuns = s.made()
	step, err := e.stepAny(ctx, &ended)
	s.kept, s.HistoryRevision = ended.kept, ended.HistoryRevision
	return cleared(step), err
}

// checksLike returns the checks that were traced, or that had the same paths hidden.
func (s *snapshot) checksLike(isolation attempt.Isolation) []record.Run {
	return slices.DeleteFunc(slices.Clone(s.checks), func(run record.Run) bool {
		forgiven := run.ID <= s.ForgivenThrough && run.Reading.Isolated == nil
		return run.Voided || forgiven || run.Isolation.Trace != isolation.Trace || !slices.Equal(run.Isolation.Hide, isolation.Hide)
	})
}

// lacksHost says that a host on which the ends ran has had no trace. Runs cannot be sent to one, so a few tries must do.
func (s *snapshot) lacksHost(traces []record.Run) bool {
	const triesPerHost = 2
	hosts, traced := byLastingHost(slices.DeleteFunc(s.atEnds(), func(run record.Run) bool { return run.Origin != record.Planned })), byHost(traces)
	for host := range hosts {
		if host != "" && traced[host] == nil {
			return len(traces) < triesPerHost*len(hosts)
		}
	}
	return false
}

// byLastingHost has under no name the hosts that made one run each, as pods and fresh CI machines do.
func byLastingHost(runs []record.Run) map[string][]record.Run {
	hosts := map[string][]record.Run{}
	for host, own := range byHost(runs) {
		if len(own) == 1 {
			host = ""
		}
		hosts[host] = append(hosts[host], own...)
	}
	return hosts
}

func (s *snapshot) atEnds() []record.Run {
	return slices.Concat(at(s.counted(), s.good), at(s.counted(), s.bad))
}

func usedBy(traces []record.Run) (used []attempt.Leftover) {
	for _, run := range traces {
		for _, next := range isolatedOf(run).Used {
			if !slices.ContainsFunc(used, func(l attempt.Leftover) bool { return l.Path == next.Path }) {
				used = append(used, next)
			}
		}
	}
	return used
}

func isolatedOf(run record.Run) attempt.Isolated {
	if run.Reading.Isolated == nil {
		return attempt.Isolated{}
	}
	return *run.Reading.Isolated
}

func isSuspect(l attempt.Leftover) bool { return l.Sign != attempt.Beside }

func hiding(leftovers []attempt.Leftover, clean bool) attempt.Isolation {
	isolation := attempt.Isolation{Clean: clean}
	for _, l := range leftovers {
		isolation.Hide, isolation.Build = append(isolation.Hide, l.Path), isolation.Build || l.InBuild
	}
	return isolation
}

// endToTrace returns the end that ran later, and whether it should be checked out and built anew:
// where that is cheap, or where its first run was so much quicker than the other's that it may have been answered.
func (s *snapshot) endToTrace() (end record.CandidateTree, clean bool) {
	good, bad := at(s.counted(), s.good), at(s.counted(), s.bad)
	if len(good) == 0 || len(bad) == 0 {
		return s.bad, false
	}
	end, earlier, later := s.bad, good[0], bad[0]
	if later.ID < earlier.ID {
		end, earlier, later = s.good, later, earlier
	}
	cost := func(run record.Run) float64 { return run.Reading.BuildSeconds + run.Reading.Seconds }
	if later.Reading.InheritedCache || later.Reading.Incremental {
		later = earlier // A clean one has neither.
	}
	unknown := s.Spec.Build != "" && later.Reading.BuildSeconds == 0
	return end, !unknown && (cost(later) < quickFirstRun || cost(later) < cost(earlier)/2)
}

// withoutInputs leaves out what a run at the good end has shown to be no leftover, since it did not make it again.
// The older files go first, as one of those may have stopped it before it came to the rest.
func (s *snapshot) withoutInputs(suspects []attempt.Leftover, trial record.Run) []attempt.Leftover {
	lacking := func(l attempt.Leftover) bool {
		return isSuspect(l) && !slices.Contains(isolatedOf(trial).Remade, l.Path)
	}
	fewer := slices.DeleteFunc(slices.Clone(suspects), func(l attempt.Leftover) bool { return l.Sign == attempt.AmongTemporaries && lacking(l) })
	if len(fewer) < len(suspects) || s.wentWell(trial) {
		return fewer
	}
	return slices.DeleteFunc(fewer, lacking)
}

func (s *snapshot) wentWell(run record.Run) bool {
	return run.Reading.Outcome == outcome.Pass && s.informative(run)
}

// unhidden returns a path with some sign that no check could do without or make again.
func (s *snapshot) unhidden(used []attempt.Leftover, sign attempt.Sign) string {
	for _, l := range used {
		if l.Sign == sign && !slices.ContainsFunc(s.checks, func(run record.Run) bool {
			isolated := isolatedOf(run)
			return slices.Contains(isolated.Remade, l.Path) || slices.Contains(run.Isolation.Hide, l.Path) && !isolated.ByVariables && s.wentWell(run)
		}) {
			return l.Path
		}
	}
	return ""
}

// checksWanted keeps an end's checks to a share of its runs and of their time, though a metric needs two to show its noise.
func (s *snapshot) checksWanted(end record.CandidateTree, done []record.Run) int {
	usual := at(s.counted(), end)
	wanted := (len(usual) + runsPerIsolated - 1) / runsPerIsolated
	if seconds(done) > seconds(usual)/runsPerIsolated {
		wanted = 1
	}
	if s.Spec.Measures() && !s.Spec.Deterministic {
		return max(wanted, 2)
	}
	return max(wanted, 1)
}

func seconds(runs []record.Run) (sum float64) {
	for _, run := range runs {
		sum += run.Reading.Seconds
	}
	return sum
}

// differIsolated says that the ends' checks lie further apart than their noise explains. If the usual runs had
// no noise at all, any difference does: they may have repeated one result. Only that is asked while checks are lacking. A false alarm costs only runs.
func (s *snapshot) differIsolated(good, bad []record.Run, lacking bool) bool {
	usual := map[string]float64{}
	for _, runs := range byLastingHost(s.atEnds()) { // Each host may repeat a result of its own.
		for name, values := range s.figures(runs) {
			usual[name] = max(usual[name], stat.PopStdDev(values, nil))
		}
	}
	before, after := s.figures(good), s.figures(bad)
	limit := math.Sqrt(6 + 2*math.Log(float64(max(1, len(usual)-1))))
	for name, deviation := range usual {
		a, b := before[name], after[name]
		if len(a) == 0 || len(b) == 0 {
			continue
		}
		rounding := 1e-9 * math.Abs(a[0])
		if deviation > rounding {
			if lacking {
				continue
			}
			deviation = max(deviation, stat.PopStdDev(a, nil), stat.PopStdDev(b, nil))
		}
		if math.Abs(stat.Mean(a, nil)-stat.Mean(b, nil)) > rounding+limit*deviation*math.Sqrt(1/float64(len(a))+1/float64(len(b))) {
			return true
		}
	}
	return false
}

// runCheck plans up to so many checks at an end, once no other run is under way.
func (e *Coordinator) runCheck(ctx context.Context, s *snapshot, step *store.Step, end record.CandidateTree, count int, isolation attempt.Isolation, what string) error {
	if s.spent() && len(s.inFlight()) == 0 {
		withhold(step, record.State(bisect.Inconclusive), "The ends seem alike, but the budget ended before it was checked that no file which one run left has answered for the others.")
		return nil
	}
	withhold(step, record.Running, "Checking the answer: "+what+".")
	if step.Next, step.CutAfter = nil, nil; len(s.inFlight()) > 0 {
		return nil
	}
	end, err := e.withTree(ctx, s, end)
	step.Next, step.Isolation = slices.Repeat([]record.CandidateTree{end}, min(count, s.Spec.Slots, s.Spec.MaxRuns-s.made())), &isolation
	return err
}

// beginIsolated replaces a step by the first of a search in which only isolated runs count.
func (e *Coordinator) beginIsolated(ctx context.Context, s *snapshot, step *store.Step, isolation attempt.Isolation) (err error) {
	isolation.Counts = true
	s.isolation = &isolation
	s.partChecks()
	s.lossy, s.staleCache = nil, false
	*step, err = e.stepAny(ctx, s)
	return err
}

// keepIsolated has a step's runs isolated, once only such runs count.
func (s *snapshot) keepIsolated(step *store.Step) {
	if s.isolation == nil {
		return
	}
	step.Isolation = s.isolation
	step.Standing.Notes = append(step.Standing.Notes, fmt.Sprintf(
		"The ends differ without what runs leave outside the checkout (%s), so that was hidden from every further run. Earlier runs, which may have answered from it and do not count: %d.",
		plain.Line(firstFew(s.isolation.Hide)), len(s.exposed)))
	if bisection := step.Standing.Bisection; bisection != nil {
		bisection.SetAside = slices.Clone(bisection.SetAside)
		for _, run := range s.exposed {
			bisection.SetAside = append(bisection.SetAside, run.ID)
		}
	}
}
