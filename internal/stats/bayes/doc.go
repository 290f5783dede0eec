// Package bayes is the search's model: it infers where a noisy level changes.
//
// It works on a [Line]: the tested places, called sites, and the gaps between
// them. Each site has a hidden level, which may change in any gap. [InferRates],
// [InferLevels] and [InferSpread] average over many models of the noise by Bayes' rule. The
// [Posterior] gives each gap's probability of holding a culprit, and draws from it
// say what a further run would tell. docs/search.md gives the model and its limits.
package bayes
