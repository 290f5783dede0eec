package job

import (
	"cmp"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"bisectd/internal/measure"
	"bisectd/internal/refusal"
)

// The limits of a job.
const (
	MaxRuns    = 100_000
	MaxSlots   = 1000
	MaxRetries = 100
	MaxWiden   = 1_000_000
	// maxText is the longest argument that Linux passes to a program.
	maxText = 128 << 10
	maxList = 1000
)

var (
	validName     = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)
	validVariable = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// ValidateName refuses a name that would not be safe in a URL and a label.
func ValidateName(field, name string) error {
	if !validName.MatchString(name) {
		return refusal.Invalid(field, "%.120q is not a valid name; use up to 100 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// Validate refuses the first key whose value is not allowed. It does no I/O.
func (s Spec) Validate() error {
	return cmp.Or(s.validateText(), s.Work.validate(s.ReceiveOnly || s.Runner == ByHand), s.Search.validate(), s.Place.validate(), s.Watch.validate(), s.Audience.validate(), s.Posting.validate(s.Work), s.validateChanges(), s.validateByHand(), s.validateSettings(), s.validateDependencies())
}

func (s Spec) validateText() error {
	for _, key := range Keys() {
		field := key.In(&s)
		texts, _ := field.Interface().([]string)
		if metrics, ok := field.Interface().(Metrics); ok {
			texts = metrics
		}
		if field.Kind() == reflect.String {
			texts = []string{field.String()}
		}
		if most := map[bool]int{false: maxList, true: MaxValues}[key.Name == "over_values"]; len(texts) > most {
			return refusal.TooLarge(key.Name, "%s has %d items; at most %d are allowed", key.Name, len(texts), most)
		}
		for _, text := range texts {
			if len(text) > maxText {
				return refusal.TooLarge(key.Name, "%s is longer than %d KiB; move it into a script", key.Name, maxText>>10)
			}
			if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
				return refusal.Invalid(key.Name, "%s %.60q is not text; use UTF-8 without NUL", key.Name, text)
			}
		}
	}
	return nil
}

func (s Spec) validateChanges() error {
	if s.PlainOnly() && len(s.Sparse)+len(s.SparsePatterns) > 0 {
		return refusal.Invalid("sparse", "an image for each commit has no checkout; leave sparse out")
	}
	if s.PlainOnly() && len(s.Patch)+len(s.Revert)+len(s.Overlay) > 0 {
		return refusal.Invalid("runner", "an image for each commit cannot carry patches, reverts or overlays; remove them, or use one image that builds the tree")
	}
	return nil
}

func (w Work) validate(runsNothing bool) error {
	switch {
	case w.Repo == "":
		return refusal.Invalid("repo", "repo is missing; give the path or URL of a git repository")
	case strings.HasPrefix(w.Repo, "-"):
		return refusal.Invalid("repo", "repo %q starts with a dash; give a URL, or write the path as ./%[1]s", w.Repo)
	case !runsNothing && (len(w.Command) == 0 || w.Command[0] == ""):
		return refusal.Invalid("command", "command is missing; give the test or benchmark, as in: -- ./bench.sh")
	}
	for _, pattern := range w.MetricPattern {
		if _, err := measure.ParsePattern(pattern); err != nil {
			return refusal.Invalid("metric_pattern", "%v", err)
		}
	}
	return cmp.Or(
		w.validateVariables(),
		within("retries", w.Retries, 0, MaxRetries),
		validExpression("infra_pattern", w.InfraPattern),
		validRevisions("revert", w.Revert...),
		w.validateSparse(), belowRoot("overlay", w.Overlay), belowRoot("results", w.Results), belowRoot("artifacts", w.Artifacts),
		validGlobs("results", w.Results), validGlobs("artifacts", w.Artifacts), validGlobs("refs", w.Refs),
		validGlobs("keep", w.Keep), belowRoot("keep", w.Keep),
		w.validateFiles(),
	)
}

func (w Work) validateSparse() error {
	if at := slices.IndexFunc(w.Sparse, func(folder string) bool { return strings.ContainsAny(folder, "\r\n") }); at >= 0 {
		return refusal.Invalid("sparse", "sparse %q has a line break; give each folder by itself", w.Sparse[at])
	}
	return belowRoot("sparse", w.Sparse)
}

func (w Work) validateVariables() error {
	for _, variable := range w.Env {
		if name, _, _ := strings.Cut(variable, "="); !validVariable.MatchString(name) {
			return refusal.Invalid("env", "env %q is not a variable's name; write NAME or NAME=VALUE", name)
		}
	}
	for _, secret := range w.Secret {
		if name, _, _ := strings.Cut(secret, "="); !validVariable.MatchString(secret) {
			return refusal.Invalid("secret", "secret %q must be a variable's name alone; its value comes from the environment", name)
		}
		if slices.ContainsFunc(w.Env, func(variable string) bool { return strings.HasPrefix(variable+"=", secret+"=") }) {
			return refusal.Invalid("secret", "%s is both a secret and in env, whose values are stored; give it only as a secret", secret)
		}
		if secret == w.RepoToken {
			return refusal.Invalid("secret", "secret %s is also the repo_token, which runs must not see; use two variables", secret)
		}
	}
	if w.RepoToken != "" && !validVariable.MatchString(w.RepoToken) {
		return refusal.Invalid("repo_token", "repo_token must be the name of a variable that holds the token, not the token")
	}
	return nil
}

func (s Search) validate() error {
	switch {
	case s.Confidence < 0.5 || s.Confidence > 0.999999:
		return refusal.Invalid("confidence", "confidence %v is out of range; give a share from 0.5 to 0.999999, such as 0.95 or 95%%", s.Confidence)
	case s.MinEffect.Size < 0:
		return refusal.Invalid("min_effect", "min_effect %v is negative; give its size, such as 5%%, and its direction with worse", s.MinEffect)
	case !s.Measures() && s.MinEffect.IsAmount():
		return refusal.Invalid("min_effect", "min_effect %v has a unit, and a failure rate has none; name a metric, such as duration, or give a share such as 5%%", s.MinEffect)
	case !s.Measures() && s.MinEffect.Size > 1:
		return refusal.Invalid("min_effect", "min_effect %v is more than a failure rate can change; give a share such as 5%%, or name a metric", s.MinEffect)
	case !s.Measures() && s.Worse != "":
		return refusal.Invalid("worse", "worse is set but no metric is; name the metric, or leave worse out")
	case !s.Measures() && s.Judge == Spread:
		return refusal.Invalid("judge", "judge is spread but no metric is named; name the metric whose runs scatter, such as duration")
	case s.Judge == Spread && s.MinEffect.IsAmount():
		return refusal.Invalid("min_effect", "with judge spread, min_effect is a share of the scatter, and %v is an amount; give one such as 100%%, which means twice as much", s.MinEffect)
	case s.Judge == Spread && s.Deterministic:
		return refusal.Invalid("judge", "one run shows no spread, and deterministic makes only one; give one or the other")
	case s.Judge == Spread && s.Worse == measure.Lower:
		return refusal.Invalid("worse", "with judge spread, more scatter is always worse; leave worse out, or look for less with find fix")
	case s.Measures() && (s.Test != "" || s.FailurePattern != ""):
		return refusal.Invalid("metric", "metric judges a number, while test and failure_pattern judge a failure; give one or the other")
	case s.MinRuns > s.MaxRuns && s.MaxRuns > 0:
		return refusal.Invalid("min_runs", "min_runs %d is more than max_runs %d; lower it, or raise the budget", s.MinRuns, s.MaxRuns)
	}
	return cmp.Or(
		oneOf("worse", cmp.Or(s.Worse, measure.Higher), measure.Higher, measure.Lower),
		oneOf("judge", cmp.Or(s.Judge, Level), Level, Spread),
		oneOf("on_timeout", s.OnTimeout, TimeoutIsBad, TimeoutIsSkip),
		oneOf("find", s.Find, Regression, Fix),
		within("max_runs", s.MaxRuns, 1, MaxRuns),
		within("min_runs", s.MinRuns, 1, MaxRuns),
		within("slots", s.Slots, 1, MaxSlots),
		within("widen", s.Widen, 0, MaxWiden),
		validExpression("failure_pattern", s.FailurePattern),
		validRevisions("suspect", s.Suspect...),
		validGlobs("path", s.Path),
	)
}

func within(key string, value, low, high int) error {
	if value < low || value > high {
		return refusal.Invalid(key, "%s %d is out of range; give %d to %d", key, value, low, high)
	}
	return nil
}

func oneOf[T ~string](key string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return refusal.Invalid(key, "%s cannot be %q; give %s", key, value, strings.Join(words, " or "))
}

func validExpression(key, expression string) error {
	if _, err := regexp.Compile(expression); err != nil {
		cause := strings.TrimPrefix(fmt.Sprint(err), "error parsing regexp: ")
		return refusal.Invalid(key, "%s is not a regular expression (%s); put \\ before a character that is meant literally", key, cause)
	}
	return nil
}

func validRevisions(key string, revisions ...string) error {
	for _, revision := range revisions {
		if strings.HasPrefix(revision, "-") {
			return refusal.Invalid(key, "%s %q starts with a dash; give a commit, a branch or a tag", key, revision)
		}
	}
	return nil
}

func validGlobs(key string, globs []string) error {
	for _, glob := range globs {
		if glob == "" || !doublestar.ValidatePattern(glob) {
			return refusal.Invalid(key, "%s %q is not a valid glob; write one such as out/**/*.json", key, glob)
		}
	}
	return nil
}

func belowRoot(key string, paths []string) error {
	for _, path := range paths {
		if !filepath.IsLocal(path) {
			return refusal.Invalid(key, "%s %q is not inside the checkout; give a path relative to the repository's root", key, path)
		}
	}
	return nil
}
