package bisect

// The constants of a suite's search. docs/suites.md says what each is for.
const (
	// togetherAmong is how much rarer it is that the rest of a suite moves, with a
	// metric or without it, than that the metric alone does.
	togetherAmong = 4
	// furtherAmong is how much lower the odds of a change in one metric are once a culprit explains the search.
	furtherAmong = 10
	// usualStep is a culprit's, in smallest effects: people set the smallest to half of
	// what they saw. No judged metric may have room for one between the culprits.
	usualStep = 2
	// unsaidStep is the smallest that matters, in standard deviations, where MinEffect is unsaid.
	unsaidStep = 0.8
)
