package bisect

// The constants of a suite's search. docs/suites.md says what each is for.
const (
	// furtherAmong is how much lower the odds of a change are once a culprit explains the search.
	furtherAmong = 10
	// togetherAmong is how much rarer it is that a metric worsens together with
	// the rest of its suite than against it.
	togetherAmong = 4
	// worthFollowing is the probability of a culprit from which a series gets
	// runs. Half of it in the screening, which is rough, earns the whole model.
	worthFollowing = 0.1
	// mostDismissed bounds the series that get the whole model in vain, in one decision.
	mostDismissed = 3

	// A step against the suite is the metric's own at a likelihood ratio of
	// convicting over the error rate: 1 by Ville's inequality, and more since the
	// size and the noise are estimates, and the commit was chosen on the same runs.
	// It is the others' at acquitting times the error rate, since that may lose a culprit.
	convicting = 2.5
	acquitting = 0.25

	// With MinEffect unsaid, a step matters from unsaidStep standard deviations of
	// the series that shows it, but from no less than faintestStep of the metric's
	// own, which takes about 100 runs to confirm.
	unsaidStep   = 0.8
	faintestStep = 0.4
	// furtherStep is the step, in smallest effects, that no judged metric may have
	// room for between the culprits. People set the smallest to half of what they saw.
	furtherStep = 2
	// sortingRuns is how many each side of a culprit may get only to tell which
	// metrics moved. They tell a step of one standard deviation.
	sortingRuns = 16
	// listingLooks divides the error rate of listing a metric, which is looked at after each of those runs.
	listingLooks = 5
	// leadsWorth is that of all steps in other metrics together, where a person's hint has 1.
	leadsWorth = 1.0
)
