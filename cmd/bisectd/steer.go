package main

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
	"bisectd/internal/render/terminal"
)

// steering describes the command of one act.
type steering struct {
	verb           record.Verb
	arguments      string
	short, example string
	// least and most count the arguments after the id, which read puts into the act.
	least, most int
	read        func(act *api.Steering, args []string) error
	flags       func(cmd *cobra.Command, act *api.Steering)
	// needs holds the flags of which one must be given.
	needs []string
}

var steerings = []steering{
	{verb: record.Pause, short: "Start no further run; those in flight finish", example: `12 --reason "the cluster is needed"`},
	{verb: record.Resume, short: "Go on with one that was paused, interrupted or stopped", example: "12"},
	{verb: record.Cancel, short: "End it and its runs in flight", example: "12"},
	{verb: record.Void, arguments: "RUN", short: "Leave a run out of the evidence", example: `12 345 --reason "a backup was running"`, least: 1, most: 1, read: readRun, needs: []string{"reason"}},
	{verb: record.Unvoid, arguments: "RUN", short: "Count a voided run again", example: "12 345", least: 1, most: 1, read: readRun},
	{verb: record.Skip, arguments: "COMMIT [THROUGH]", short: "Declare a commit or a stretch untestable", example: "12 3f2a91c 77ab282", least: 1, most: 2, read: readCommits},
	{verb: record.Unskip, arguments: "COMMIT [THROUGH]", short: "Take back a skip", example: "12 3f2a91c", least: 1, most: 2, read: readCommits},
	{
		verb: record.AddRun, arguments: "[COMMIT] pass|failure|timeout|skip|VALUE", short: "Add a run that was made by hand", example: `12 3f2a91c "2.63 s"`, least: 1, most: 3, read: readResult,
		flags: func(cmd *cobra.Command, act *api.Steering) {
			cmd.Flags().Int64Var(&act.Run, "run", 0, "Take the result only if this `RUN` still waits for it")
		},
	},
	{
		verb: record.Hint, arguments: "[COMMIT]", short: "Have a commit, or those that touch some files, tested early", example: "12 --path 'pkg/watch/**'", most: 1, read: readCommits,
		flags: func(cmd *cobra.Command, act *api.Steering) {
			cmd.Flags().StringArrayVar(&act.Path, "path", nil, "Suspect the commits that touch this `GLOB`; repeatable")
		},
	},
	{
		verb: record.Note, arguments: "TEXT", short: "Add a note for whoever takes over", example: `12 "only fails on the large cluster"`, least: 1, most: 1,
		read: func(act *api.Steering, args []string) error { act.Reason = args[0]; return nil },
	},
	{
		verb: record.Budget, short: "Change the budget or the slots, and go on", example: "12 --max-runs 200", needs: []string{"max-runs", "max-time", "slots"},
		flags: func(cmd *cobra.Command, act *api.Steering) {
			cmd.Flags().IntVar(&act.MaxRuns, "max-runs", 0, "Allow `N` runs in all")
			cmd.Flags().Func("max-time", "Allow this time in all, a `D` such as 48h, or none for no limit", act.SetMaxTime)
			cmd.Flags().IntVar(&act.Slots, "slots", 0, "Make `N` runs at once")
		},
	},
	{verb: record.Widen, arguments: "N", short: "Look up to N commits further back if the ends do not differ", example: "12 200", least: 1, most: 1, read: readCount},
	{verb: record.Split, short: "Go on to the fewest files and hunks of the culprit that show the change", example: "12"},
	{verb: record.Reopen, short: "Reject the conclusion, so that fresh runs must earn it again", example: `12 --reason "that commit changes only docs"`, needs: []string{"reason"}},
}

func init() {
	for _, s := range steerings {
		commands = append(commands, s.command)
	}
}

func (s steering) command() *cobra.Command {
	var (
		flags commonFlags
		act   api.Steering
	)
	cmd := &cobra.Command{
		Use:     strings.TrimSpace(fmt.Sprintf("%s ID %s", s.verb, s.arguments)),
		GroupID: groupSteer,
		Short:   s.short,
		Example: fmt.Sprintf("  bisectd %s %s", s.verb, s.example),
		Args:    cobra.RangeArgs(1+s.least, 1+s.most),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := parseID("bisection or comparison", args[0])
			if err == nil && s.read != nil {
				err = s.read(&act, args[1:])
			}
			if err = cmp.Or(err, needFlag(cmd, s.needs...)); err != nil {
				return err
			}
			return flags.with(cmd.Context(), func(b backend) error { return flags.steer(cmd, b, id, s.verb, act) })
		},
	}
	if s.verb != record.Note {
		cmd.Flags().StringVar(&act.Reason, "reason", "", "Say why, in a `TEXT` that is kept with the act")
	}
	if s.flags != nil {
		s.flags(cmd, &act)
	}
	if s.verb.GoesOn() {
		flags.bindListen(cmd)
	}
	flags.bind(cmd)
	return cmd
}

func (f *commonFlags) steer(cmd *cobra.Command, b backend, id int64, verb record.Verb, act api.Steering) error {
	if err := b.Steer(cmd.Context(), id, verb, act); err != nil {
		return err
	}
	if b.Working() {
		return f.followToEnd(cmd, b, id) // Nobody else would run it.
	}
	result, err := b.Result(cmd.Context(), id)
	if err != nil {
		return err
	}
	if i := result.Inquiry(); i.Spec.Runner == job.ByHand && verb == record.Resume || verb == record.Split && i.State != string(record.Paused) {
		return f.followToEnd(cmd, b, id)
	} else if i.Spec.Runner == job.ByHand && (verb == record.AddRun || verb == record.Skip) {
		return f.goOnByHand(cmd, b, id)
	}
	if result = post(cmd.Context(), cmd, b, result); f.json {
		return printJSON(cmd, result.Document())
	}
	inquiry := result.Inquiry()
	fmt.Fprintf(cmd.OutOrStdout(), "Done. %s\n", plain.Line(inquiry.Answer))
	terminal.On(os.Stdout).Posted(inquiry)
	if inquiry.State == string(record.Paused) {
		cmd.PrintErrf("`bisectd resume %d` goes on.\n", id)
	}
	return nil
}

func readRun(act *api.Steering, args []string) (err error) {
	act.Run, err = parseID("run", args[0])
	return err
}

func readCommits(act *api.Steering, args []string) error {
	args = append(args, "", "")
	act.Commit, act.Through = args[0], args[1]
	return nil
}

func readCount(act *api.Steering, args []string) (err error) {
	if act.Commits, err = strconv.Atoi(args[0]); err != nil {
		return refusal.Invalid("commits", "%q is not a number of commits; give a whole number", args[0])
	}
	return nil
}
