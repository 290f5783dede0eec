package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newNextCommand) }

func newNextCommand() *cobra.Command {
	var (
		flags commonFlags
		patch bool
	)
	cmd := &cobra.Command{
		Use:     "next ID",
		GroupID: groupSteer,
		Short:   "Say which run to make by hand, and where it is checked out",
		Long: `Next says which commit a bisection or comparison with --runner manual wants
tested, and where it is checked out and built. add-run takes the result. Once
there is an answer, next prints that, and exits as run or compare does.`,
		Example: "  bisectd next 12\n  bisectd add-run 12 3f2a91c pass",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseID("bisection or comparison", args[0])
			if err != nil {
				return err
			}
			return flags.with(cmd.Context(), func(b backend) error {
				result, err := awaitNext(cmd.Context(), b, id)
				switch {
				case err != nil:
					return err
				case patch:
					return printRunPatch(cmd, b, result.Inquiry())
				case flags.json:
					return printNext(cmd, result.Inquiry())
				case result.Inquiry().Ended():
					return flags.finish(cmd, b, result)
				}
				return flags.leave(cmd, result)
			})
		},
	}
	cmd.Flags().BoolVar(&patch, "patch", false, "Print the patch that makes the tree to test from its commit, for a clone of your own")
	flags.bind(cmd)
	cmd.MarkFlagsMutuallyExclusive("patch", "json")
	return cmd
}

// awaitNext has a person's next run got ready, and returns once it is, or none will be.
func awaitNext(ctx context.Context, b backend, id int64) (api.Result, error) {
	result, err := b.Result(ctx, id)
	if err != nil || result.Inquiry().Ended() {
		return result, err
	}
	if inquiry := result.Inquiry(); inquiry.Spec.Runner != job.ByHand {
		return result, refusal.Conflict("%s %d makes its own runs; `bisectd show %[2]d` says where it stands, and --runner manual starts one that asks you", inquiry.Kind, id)
	}
	if err := b.TakeUp(ctx, id); err != nil {
		return result, err
	}
	f := newFollower(b, id)
	f.brief = true
	return f.follow(ctx, func(i api.Inquiry) bool { return i.Next != nil || i.State == string(record.Paused) })
}

// goOnByHand follows a person's act with their next run, or the answer. The act went well whatever that is.
func (f *commonFlags) goOnByHand(cmd *cobra.Command, b backend, id int64) error {
	acts, err := b.Acts(cmd.Context(), id)
	if err != nil {
		return err
	}
	if len(acts) > 0 {
		last := acts[len(acts)-1]
		cmd.PrintErrln(plain.Line("Done: " + last.By + " " + last.Summary + "."))
	}
	result, err := awaitNext(cmd.Context(), b, id)
	switch {
	case err != nil:
		return err
	case !result.Inquiry().Ended():
		return f.leave(cmd, result)
	}
	if err := f.finish(cmd, b, result); !errors.Is(err, statusOf(result.Inquiry())) || result.Inquiry().Error != "" {
		return err
	}
	return nil
}

// printNext prints the state and, while there is one, the run to make.
func printNext(cmd *cobra.Command, inquiry api.Inquiry) error {
	err := printJSON(cmd, struct {
		ID    int64  `json:"id"`
		State string `json:"state"`
		*api.NextRun
	}{inquiry.ID, inquiry.State, inquiry.Next})
	if err != nil || !inquiry.Ended() {
		return err
	}
	return statusOf(inquiry)
}

func printRunPatch(cmd *cobra.Command, b backend, inquiry api.Inquiry) error {
	if inquiry.Next == nil {
		return refusal.Conflict("no run waits for a result, since %s %d is %s; `bisectd show %[2]d` says more", inquiry.Kind, inquiry.ID, inquiry.State)
	}
	patch, err := b.RunPatch(cmd.Context(), inquiry.Next.Run)
	if err != nil {
		return err
	}
	return printPatch(cmd, patch)
}

// leave ends a command while its inquiry waits for a person, and says how to go on.
func (f *commonFlags) leave(cmd *cobra.Command, result api.Result) error {
	inquiry, screen := result.Inquiry(), terminal.On(os.Stdout)
	if f.json {
		screen = terminal.On(os.Stderr)
	}
	if inquiry.Next != nil {
		screen.NextRun(inquiry)
		screen.HowToAnswer(inquiry)
	}
	if inquiry.State == string(record.Paused) {
		cmd.PrintErrf("It is paused; `bisectd resume %d` goes on.\n", inquiry.ID)
	}
	if f.json {
		return printJSON(cmd, result.Document())
	}
	return nil
}

// attend follows an inquiry to its end, and asks at the terminal for each run that a person makes.
// With nobody there, it returns at the first such run, unless it is only to watch.
func (f *commonFlags) attend(cmd *cobra.Command, b backend, id int64, watching bool) error {
	ctx, follower, screen := cmd.Context(), newFollower(b, id), terminal.On(os.Stderr)
	var shown int64
	var lines <-chan string
	for {
		result, err := follower.follow(ctx, func(i api.Inquiry) bool { return i.Next != nil && i.Next.Run != shown })
		if err != nil {
			return err
		}
		inquiry := result.Inquiry()
		asks := !watching && term.IsTerminal(int(os.Stdin.Fd()))
		switch {
		case inquiry.Ended():
			return f.finish(cmd, b, result)
		case !asks && !watching && !f.ui:
			return f.leave(cmd, result)
		}
		shown = inquiry.Next.Run
		cmd.PrintErrln()
		if screen.NextRun(inquiry); !asks {
			screen.HowToAnswer(inquiry)
			continue
		}
		if lines == nil {
			lines = typedLines()
		}
		if answered, err := ask(ctx, b, inquiry, lines); err != nil {
			return err
		} else if !answered {
			cmd.PrintErrf("Nothing is lost: `bisectd resume %d` asks again, and `bisectd add-run %[1]d RESULT` takes the result.\n", id)
			if f.json {
				return printJSON(cmd, result.Document())
			}
			return nil
		}
	}
}

// typedLines returns the lines of standard input, until it ends.
func typedLines() <-chan string {
	// There is room for all that is typed ahead, so that it can be dropped.
	lines := make(chan string, 100)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}

// ask prompts until the awaited run has a result, from here or from elsewhere, or the person leaves.
func ask(ctx context.Context, b backend, inquiry api.Inquiry, lines <-chan string) (answered bool, err error) {
	screen, run := terminal.On(os.Stderr), inquiry.Next.Run
	watching, unwatch := context.WithCancel(ctx)
	defer unwatch()
	changes := b.Changes(watching, inquiry.ID)
	// What was typed before this run was shown is not its result.
	for len(lines) > 0 {
		<-lines
	}
	for screen.Prompt(inquiry); ; {
		select {
		case <-ctx.Done():
			fmt.Fprintln(os.Stderr)
			return false, nil
		case <-changes:
			if now, err := b.Result(ctx, inquiry.ID); err == nil && (now.Inquiry().Next == nil || now.Inquiry().Next.Run != run) {
				fmt.Fprintln(os.Stderr, "(settled elsewhere)")
				return true, nil
			}
		case line, open := <-lines:
			if line = strings.TrimSpace(line); !open || slices.Contains([]string{"q", "quit", "exit"}, strings.ToLower(line)) {
				return false, nil
			}
			act := api.Steering{Run: run}
			if err = readOutcome(&act, line); err == nil {
				err = b.Steer(ctx, inquiry.ID, record.AddRun, act)
			}
			if _, refused := errors.AsType[*refusal.Error](err); err == nil || !refused && !b.Passing(err) {
				return err == nil, err
			}
			if line != "" {
				fmt.Fprintln(os.Stderr, plain.Text(err.Error()))
			}
			screen.Prompt(inquiry)
		}
	}
}

// outcomeWords holds the words for a run's outcome, with those of git bisect.
var outcomeWords = map[string]string{
	"pass": "pass", "good": "pass", "failure": "failure", "fail": "failure", "bad": "failure", "timeout": "timeout", "skip": "skip",
}

// readOutcome reads what a person says of a run: a word, or a value.
func readOutcome(act *api.Steering, result string) error {
	switch act.Outcome = outcomeWords[strings.ToLower(result)]; {
	case act.Outcome != "":
	case strings.ContainsAny(result, "0123456789"):
		act.Value = api.Quantity(result)
	default:
		return refusal.Invalid("outcome", `a run's result cannot be %q; give pass, failure, timeout, skip or a value such as "2.63 s"`, result)
	}
	return nil
}

// readResult reads [COMMIT] RESULT, where a value and its unit may be two words.
func readResult(act *api.Steering, args []string) error {
	_, isOutcome := outcomeWords[strings.ToLower(args[len(args)-1])]
	_, notNumber := strconv.ParseFloat(args[0], 64)
	valueAlone := len(args) == 2 && notNumber == nil && !isOutcome && !strings.ContainsAny(args[1], "0123456789")
	if len(args) > 1 && !valueAlone {
		act.Commit, args = args[0], args[1:]
	} else if len(args) == 1 && act.Run == 0 && hashLike.MatchString(args[0]) {
		return refusal.Invalid("outcome", "%q looks like a commit, and its result is missing; give that after it, or if it is a value, give the commit before it", args[0])
	}
	return readOutcome(act, strings.Join(args, " "))
}

// hashLike matches what is likelier to be a commit than a value with a unit.
var hashLike = regexp.MustCompile(`^[0-9a-f]{7,}$`)
