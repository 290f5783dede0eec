package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

func init() { commands = append(commands, newRunCommand) }

// commonFlags are those of the commands that call the use cases and can print JSON.
type commonFlags struct {
	backendFlags
	json, detach, ui bool
}

func (f *commonFlags) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.json, "json", false, "Print only the result, as JSON, on standard output")
	f.backendFlags.bind(cmd)
}

// start submits a request, follows it to its end and prints the result.
func (f *commonFlags) start(cmd *cobra.Command, request api.Request) error {
	if f.detach {
		return f.submitDetached(cmd, request)
	}
	return f.with(cmd.Context(), func(b backend) error {
		submitted, err := b.Submit(cmd.Context(), request)
		if err != nil {
			return err
		}
		return f.withPages(cmd, b, submitted.ID, func() error { return f.followToEnd(cmd, b, submitted.ID) })
	})
}

func (f *commonFlags) followToEnd(cmd *cobra.Command, b backend, id int64) error {
	return f.attend(cmd, b, id, false)
}

// finish posts and prints the result of an inquiry that has ended.
func (f *commonFlags) finish(cmd *cobra.Command, b backend, result api.Result) error {
	result = post(cmd.Context(), cmd, b, result)
	if err := tellActions(cmd.Context(), b, result); err != nil {
		cmd.PrintErrln("bisectd: cannot write the step's summary or outputs:", err)
	}
	return conclude(cmd, result, f.json)
}

func newRunCommand() *cobra.Command {
	var (
		good, bad string
		keys      jobFlags
		flags     commonFlags
	)
	cmd := &cobra.Command{
		Use:     "run --good REV [flags] -- COMMAND...",
		GroupID: groupBisect,
		Short:   "Find the commit that made a command fail, flake or slow down",
		Long: `Run finds the commit that made a command fail, flake or slow down. It runs the
command in private checkouts, as often as the noise demands, and names a commit
only at the asked confidence. The same command resumes an unfinished bisection.

The command passes with exit code 0, and 125 says that a commit cannot be tested.
Run exits 0 with a culprit, 3 if nothing regressed, 4 if its budget ran out,
2 on bad usage or a bad range, and 1 on any other error.`,
		Example: `  bisectd run --good v1.4.0 -- go test -count=1 -run TestLease ./store
  bisectd run --good v1.4.0 --metric latency -- ./bench.sh
  bisectd run --good HEAD~200 --build make --metric duration --min-effect 5% -- ./build/app`,
		Args: checkCommand,
		RunE: func(cmd *cobra.Command, command []string) error {
			request, err := keys.request(cmd, command)
			if err != nil {
				return err
			}
			hasSettings := slices.ContainsFunc([]string{"good_env", "bad_env", "over"}, func(key string) bool { return request.Keys[key] != nil })
			if keys.spec.Find == job.Fix && bad != "" && !hasSettings {
				good = cmp.Or(good, "HEAD")
			}
			if good == "" && !hasSettings {
				switch marked, markedBad, bisecting := git.BisectEnds(cmd.Context(), cmp.Or(keys.spec.Repo, ".")); {
				case bisecting:
					good, bad = marked, cmp.Or(bad, markedBad)
					cmd.PrintErrln("Taking the ends from the git bisect in progress.")
				case request.Job == "": // A saved job may hold settings.
					return refusal.Invalid("good", "--good is missing; give a commit that was still fine, as in --good v1.4.0")
				}
			}
			request.Kind, request.Good, request.Bad = record.Bisection, good, bad
			return flags.start(cmd, request)
		},
	}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&good, "good", "", "A `REV` that is fine (default: that of a git bisect in progress, --bad where settings differ, or HEAD with --find fix)")
	cmd.Flags().StringVar(&bad, "bad", "", "A `REV` that is not (default HEAD, or the job's branch)")
	keys.bind(cmd, record.Bisection)
	flags.bindDetach(cmd)
	flags.bindUI(cmd)
	flags.bindListen(cmd)
	flags.bind(cmd)
	return cmd
}

// checkCommand lets -- be left out only where nothing in the command could have been meant for bisectd.
func checkCommand(cmd *cobra.Command, command []string) error {
	if cmd.ArgsLenAtDash() == 0 {
		return nil
	}
	for _, word := range command {
		name, _, _ := strings.Cut(word, "=")
		if name, isFlag := strings.CutPrefix(name, "--"); isFlag && (name == "" || cmd.Flags().Lookup(name) != nil) {
			return refusal.Invalid("", "%q is no flag; give the ends as --good REV and --bad REV, then the other flags, then -- and the command", command[0])
		}
	}
	return nil
}
