// Package executor carries out one attempt in a checkout: build, setup, command,
// teardown and collection. The same code runs on the server, in a pod and in CI.
package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"bisectd/internal/measure"
	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/confine"
	"bisectd/internal/runner/keeper"
	"bisectd/internal/runner/machine"
)

// DefaultTeardownTimeout bounds a teardown that has no timeout of its own,
// since canceling an attempt does not end it.
const DefaultTeardownTimeout = 30 * time.Minute

const (
	// lastLogTimeout bounds the report of a canceled attempt's log.
	lastLogTimeout = 5 * time.Second
	maxWarnings    = 20
)

// Place is where an attempt runs. Its folders exist, and their paths are absolute.
type Place struct {
	// Dir is the root of the checkout.
	Dir string
	// Cache is BISECTD_CACHE.
	Cache string
	// Scratch is a folder outside the checkout that no other attempt ever has.
	Scratch string
	// Environ is the environment that the order's variables are added to.
	Environ []string
	// Confinement, if set, is what every phase is shut out of.
	Confinement *confine.Policy
	// Isolation may be nil.
	Isolation *Isolation
	// DaemonsStay spares the processes that left their session, in every phase.
	DaemonsStay bool

	// Built says that an earlier attempt built this checkout, and BuildEnv is
	// what that build wrote to BISECTD_ENV.
	Built    bool
	BuildEnv []string
	// OnBuilt, if set, is called after a build that passed and can serve later attempts. Its error is a fault.
	OnBuilt func(buildEnv []string) error
	// OnBuildFailed, if set, is called after a build that failed by itself, and says whether
	// it has changed the checkout so that another is worth trying. Its error is a fault.
	OnBuildFailed func() (again bool, err error)
	// BuildOnly ends the attempt after its build.
	BuildOnly bool
	// OnReady, if set, is called before the setup and the command. Its error is a fault.
	OnReady func() error
	// OnPhase, if set, is called before each phase, and what it returns after that phase.
	OnPhase func() (over func())
	// OnRan, if set, is called once the phases before the teardown have ended, and may add
	// to their result. Its error is a fault.
	OnRan func(*attempt.Result) error
	// OnGroup, if set, is called before each phase runs, when its error is a
	// fault, and again after a phase that left processes in the background.
	OnGroup func(Group) error
}

// execution is the state of one call of Run.
type execution struct {
	order    attempt.Order
	place    Place
	secrets  secrets
	progress *progress
	result   attempt.Result

	env            *environment
	root           *os.Root
	patterns       []*pattern
	noSpace        *pattern
	metricPatterns []measure.Pattern
	results        *fileSet
	artifacts      artifacts

	needsTeardown bool
	background    []Group
	outputs       []*output
	confined      confine.Prepared
	// Each keeper is nil until a phase needs it.
	buildKeeper, runKeeper *keeper.Keeper
	// buildServes says that the build left more running than a tool's daemon.
	buildServes bool
}

// Run carries out an order, and hands its Result to the reporter's Finish. What
// keeps it from doing so is the result's Fault. It returns an error only if ctx
// ends or the reporter fails, and then nothing was finished. Either way, the
// teardown has run and the attempt's processes have ended.
func Run(ctx context.Context, order attempt.Order, place Place, reporter attempt.Reporter) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	a := newExecution(order, place, reporter)
	stop := a.progress.stream(ctx, abort)
	if err := a.prepare(); err != nil {
		a.fail(err)
	} else {
		a.carryOut(ctx, abort)
	}
	a.confined.Release()
	stop()
	if ctx.Err() != nil {
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastLogTimeout)
		defer cancel()
		_ = a.progress.sendLog(last) // the cause below matters more
		return context.Cause(ctx)
	}
	return a.finish(ctx)
}

// Fail finishes an attempt whose checkout could not be made, with cause as its Fault.
func Fail(ctx context.Context, order attempt.Order, reporter attempt.Reporter, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	a := newExecution(order, Place{}, reporter)
	a.fail(cause)
	return a.finish(ctx)
}

// TearDown runs only the teardown, for an attempt in that place whose process
// died before it could. It reports nothing.
func TearDown(ctx context.Context, order attempt.Order, place Place) (err error) {
	a := newExecution(order, place, nil)
	if err := a.confine(); err != nil {
		return err
	}
	defer a.confined.Release()
	if a.env, err = newEnvironment(order, a.place); err != nil {
		return err
	}
	a.tearDown(ctx)
	a.endProcesses()
	return nil
}

func newExecution(order attempt.Order, place Place, reporter attempt.Reporter) *execution {
	values := slices.Clone(order.Mask)
	for _, name := range order.Secrets {
		values = append(values, os.Getenv(name))
	}
	a := &execution{order: order, place: place, secrets: newSecrets(values), progress: &progress{reporter: reporter}}
	a.noSpace = &pattern{re: regexp.MustCompile(noSpacePattern)}
	a.result.Host, _ = os.Hostname()
	return a
}

func (a *execution) prepare() (err error) {
	a.result.Machine = machine.This(attempt.Variables(slices.Concat(a.place.Environ, a.order.Env)).Get).With(a.clean)
	if len(a.order.Command) == 0 {
		return errors.New("the order has no command")
	}
	if a.patterns, err = compilePatterns(a.order.Patterns); err != nil {
		return err
	}
	if a.metricPatterns, err = parseMetricPatterns(a.order.MetricPatterns); err != nil {
		return err
	}
	if err = a.confine(); err != nil {
		return err
	}
	if a.env, err = newEnvironment(a.order, a.place); err != nil {
		return err
	}
	if err = a.env.createFile(); err != nil {
		return err
	}
	a.root, err = os.OpenRoot(a.place.Dir)
	return err
}

// carryOut runs the phases. It calls abort if the reporter fails.
func (a *execution) carryOut(ctx context.Context, abort func(error)) {
	defer a.root.Close()
	report := func(send func(context.Context) error) {
		if ctx.Err() == nil {
			if err := send(ctx); err != nil {
				abort(err)
			}
		}
	}
	if err := a.runToCommand(ctx); ctx.Err() == nil {
		if a.place.OnRan != nil {
			err = cmp.Or(err, a.place.OnRan(&a.result))
		}
		a.fail(err)
	}
	if a.order.Teardown != "" && a.needsTeardown {
		// The teardown may delete the artifacts, or never end.
		report(a.sendArtifacts)
		report(a.sendMeasured)
		a.tearDown(ctx)
	}
	a.endProcesses()
	report(a.sendArtifacts)
	if a.results != nil {
		// The next run in this checkout may append to them.
		if err := a.results.removeNew(); err != nil {
			a.warn("a results file is left for the next run: %v", err)
		}
	}
}

// runToCommand runs the build, the setup and the command, as far as they pass.
func (a *execution) runToCommand(ctx context.Context) (err error) {
	if a.artifacts.files, err = watchFiles(a.root, a.order.Artifacts); err != nil {
		return err
	}
	if a.order.Build != "" && !a.place.Built {
		if passed, err := a.build(ctx); !passed {
			return err
		}
	}
	if a.place.BuildOnly {
		return nil
	}
	if a.place.OnReady != nil {
		if err := a.place.OnReady(); err != nil {
			return err
		}
	}
	if a.results, err = watchFiles(a.root, a.order.Results); err != nil {
		return err
	}
	if a.order.Setup != "" {
		if passed, err := a.runScript(ctx, attempt.Setup, a.order.Setup); !passed {
			return err
		}
	}
	return a.runCommand(ctx)
}

func (a *execution) runScript(ctx context.Context, phase attempt.Phase, script string) (passed bool, err error) {
	end, err := a.runPhase(ctx, a.shellStep(phase, script))
	if err == nil && end.OK() {
		err = a.readExports()
	}
	return err == nil && end.OK(), err
}

func (a *execution) readExports() error {
	ignored, err := a.env.readFile()
	for _, line := range ignored {
		a.warn("line %d of BISECTD_ENV was ignored: it is not NAME=VALUE", line)
	}
	return err
}

// tearDown runs the teardown, whether or not ctx has ended. Nothing that goes
// wrong in it is a fault: the measurement stands.
func (a *execution) tearDown(ctx context.Context) {
	if err := a.readExports(); err != nil {
		a.warn("%v", err)
	}
	s := a.shellStep(attempt.Teardown, a.order.Teardown)
	s.timeout = cmp.Or(s.timeout, DefaultTeardownTimeout)
	if _, err := a.runPhase(context.WithoutCancel(ctx), s); err != nil {
		a.warn("%v", err)
		a.result.Phases = append(a.result.Phases, attempt.PhaseResult{Phase: attempt.Teardown, Started: time.Now(), ExitCode: exitNotExecutable})
	}
}

func (a *execution) sendMeasured(ctx context.Context) error {
	if err := a.progress.sendLog(ctx); err != nil {
		return err
	}
	if err := a.progress.reporter.Measured(ctx, a.facts()); err != nil {
		return fmt.Errorf("report the measurement: %w", err)
	}
	return nil
}

func (a *execution) finish(ctx context.Context) error {
	if err := a.progress.reporter.Finish(ctx, a.facts(), a.progress.log.pending()); err != nil {
		return fmt.Errorf("report the result: %w", err)
	}
	return nil
}

// facts returns the result so far.
func (a *execution) facts() attempt.Result {
	result := a.result
	result.Phases, result.Warnings = slices.Clone(result.Phases), slices.Clone(result.Warnings)
	if len(a.patterns) > 0 {
		result.Matched = map[string]bool{}
	}
	for _, p := range a.patterns {
		result.Matched[p.source] = p.found.Load()
	}
	return result
}

// fail records err, if there is one, as the attempt's fault.
func (a *execution) fail(err error) {
	if err != nil {
		a.result.Fault = a.clean(err.Error())
		a.say(a.progress.current(), "%v", err)
	}
}

func (a *execution) warn(format string, args ...any) {
	warning := a.clean(fmt.Sprintf(format, args...))
	if len(a.result.Warnings) == maxWarnings {
		warning = "further warnings were left out"
	}
	if len(a.result.Warnings) <= maxWarnings && !slices.Contains(a.result.Warnings, warning) {
		a.result.Warnings = append(a.result.Warnings, warning)
		a.progress.log.say(a.progress.current(), warning)
	}
}

func (a *execution) say(phase attempt.Phase, format string, args ...any) {
	a.progress.log.say(phase, a.clean(fmt.Sprintf(format, args...)))
}
