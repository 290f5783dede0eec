package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bisectd/internal/job"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

func init() { commands = append(commands, newCompareCommand) }

func newCompareCommand() *cobra.Command {
	var (
		keys   jobFlags
		flags  commonFlags
		expect []string
	)
	cmd := &cobra.Command{
		Use:     "compare A B [flags] -- COMMAND...",
		GroupID: groupBisect,
		Short:   "Say whether B is worse than A, better or the same",
		Long: `Compare runs A and B in turn until it knows whether B is worse, better or the
same, and says what the runs rule out. B is a revision, a patch file to apply to
A, or a pull request's ref such as pull/123/head, which is merged onto A.

It exits 0 if B is better, 3 if it is the same, 5 if it is worse and 4 if the
budget ran out first. With --expect, the answers named exit 0 and "better"
otherwise exits 6.`,
		Example: `  bisectd compare main fix.patch -- go test -count=1 -run TestLease ./store
  bisectd compare main pull/123/head --metric latency --min-effect 5% --expect same,better -- ./bench.sh`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash != 2 && (dash != -1 || len(args) != 2) {
				return refusal.Invalid("", "give A and B, then -- and the command")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, answer := range expect {
				if !slices.Contains([]string{"better", "same", "worse"}, answer) {
					return refusal.Invalid("expect", "--expect cannot be %q; give better, same or worse, with commas between", answer)
				}
			}
			request, err := keys.request(cmd, args[2:])
			if err != nil {
				return err
			}
			request.Kind, request.Good, request.Bad = record.Comparison, args[0], args[1]
			if request.Patch, err = readPatch(args[1]); err != nil {
				return err
			}
			return expecting(expect, flags.start(cmd, request))
		},
	}
	cmd.Flags().StringSliceVar(&expect, "expect", nil, "Exit 0 on these `ANSWERS` only: better, same or worse")
	keys.bind(cmd, record.Comparison)
	flags.bindDetach(cmd)
	flags.bindUI(cmd)
	flags.bindListen(cmd)
	flags.bind(cmd)
	return cmd
}

// readPatch returns the content of B if it is a patch file, and nil if it is a revision.
func readPatch(b string) ([]byte, error) {
	named := slices.Contains([]string{".patch", ".diff"}, filepath.Ext(b)) || filepath.IsAbs(b) || strings.HasPrefix(b, "./")
	if info, err := os.Stat(b); !named && (err != nil || !info.Mode().IsRegular()) {
		return nil, nil
	}
	file, err := os.Open(b)
	if err != nil {
		return nil, refusal.Invalid("b", "cannot read the patch: %v; check its path", err)
	}
	defer file.Close()
	patch, err := io.ReadAll(io.LimitReader(file, job.MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return patch, job.CheckSize(1, len(patch))
}

// exitUnexpected ends a comparison in which B is better, though that was not expected.
const exitUnexpected exitStatus = 6

// expecting turns the status of an expected answer into success.
func expecting(answers []string, status error) error {
	switch {
	case slices.ContainsFunc(answers, func(answer string) bool { return status == stateStatus[answer] }): //nolint:errorlint // A status is never wrapped.
		return nil
	case len(answers) > 0 && status == stateStatus["better"]: //nolint:errorlint // As above.
		return exitUnexpected
	}
	return status
}
