package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/refusal"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newPoolCommand) }

func newPoolCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pool",
		GroupID: groupServe,
		Short:   "Save and show pools of scarce clusters, and take members out of service",
		Long: `A pool holds scarce places to run, such as clusters. A job that names it leases
one member for each run. Keep it in a YAML file:

  name: large
  clean_up: kubectl delete namespace load-test --ignore-not-found
  members:
    - {name: east, kubeconfig: /etc/bisectd/east.yaml}
    - {name: west, kubeconfig: /etc/bisectd/west.yaml, env: [ZONE=us-west1-b]}`,
		Example: "  bisectd pool apply large.yaml\n  bisectd run --pool large --slots 2 --good v1.4.0 -- ./load-test.sh",
		Args:    cobra.NoArgs,
		RunE:    showHelp,
	}
	cmd.AddCommand(newPoolApplyCommand(), newPoolListCommand(), newPoolShowCommand(), newPoolDeleteCommand(),
		newMemberCommand(api.Drain, "Take a member out of service once its run has ended", `--reason "upgrading etcd"`),
		newMemberCommand(api.Reserve, "Keep a member for yourself once its run has ended", "--for 4h"),
		newMemberCommand(api.Release, "Put a drained, reserved, dirty or quarantined member back in service", ""))
	return cmd
}

func newPoolApplyCommand() *cobra.Command {
	var (
		flags commonFlags
		name  string
	)
	cmd := &cobra.Command{
		Use:     "apply FILE",
		Short:   "Add or replace a pool; members that stay keep their state",
		Example: "  bisectd pool apply large.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, path := cmd.Context(), args[0]
			file, err := os.Open(path)
			if err != nil {
				return refusal.Invalid("pool", "cannot read the pool: %v; give the path of a YAML file", err)
			}
			defer file.Close()
			inFile, pool, err := jobfile.ReadPool(file)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			name = cmp.Or(name, inFile, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
			saved, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Pool, error) { return s.SavePool(ctx, name, pool) })
			return flags.printPool(cmd, saved, err)
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "Save it under this `NAME` (default: the key name, or else the file's)")
	flags.bind(cmd)
	return cmd
}

func (f *commonFlags) printPool(cmd *cobra.Command, pool api.Pool, err error) error {
	switch {
	case err != nil:
		return err
	case f.json:
		return printJSON(cmd, pool)
	}
	screen := terminal.On(os.Stdout)
	screen.Members(pool)
	if pool.Queued > 0 {
		fmt.Fprintln(screen.Out)
		screen.Queue(pool)
	}
	return nil
}

func newPoolListCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the members of all pools",
		Example: "  bisectd pool list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			pools, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Page[api.Pool], error) { return s.Pools(ctx) })
			if err != nil {
				return err
			}
			return listing[api.Pool]{
				draw: func(screen terminal.Screen, pools []api.Pool) { screen.Members(pools...) },
				none: "No pool is saved. `bisectd pool --help` says how to add one.",
			}.print(cmd, pools, flags.json)
		},
	}
	flags.bind(cmd)
	return cmd
}

func newPoolShowCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "show POOL",
		Short:   "Show a pool's members, and the runs that wait for one",
		Example: "  bisectd pool show large",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			pool, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Pool, error) { return s.Pool(ctx, args[0]) })
			return flags.printPool(cmd, pool, err)
		},
	}
	flags.bind(cmd)
	return cmd
}

func newPoolDeleteCommand() *cobra.Command {
	var flags backendFlags
	cmd := &cobra.Command{
		Use:     "delete POOL",
		Short:   "Delete a pool that nothing uses",
		Example: "  bisectd pool delete large",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			err := flags.with(ctx, func(b backend) error { return b.DeletePool(ctx, args[0]) })
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Deleted pool %s. Its runs stay.\n", args[0])
			}
			return err
		},
	}
	flags.bind(cmd)
	return cmd
}

func newMemberCommand(verb api.MemberVerb, short, example string) *cobra.Command {
	var (
		flags commonFlags
		act   api.MemberAct
	)
	cmd := &cobra.Command{
		Use:     fmt.Sprint(verb, " POOL MEMBER"),
		Short:   short,
		Example: strings.TrimRight(fmt.Sprintf("  bisectd pool %s large east %s", verb, example), " "),
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, name, member := cmd.Context(), args[0], args[1]
			pool, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Pool, error) { return s.SteerMember(ctx, name, member, verb, act) })
			if !flags.json {
				pool.Members, pool.Queued = slices.DeleteFunc(pool.Members, func(m api.Member) bool { return m.Name != member }), 0
			}
			return flags.printPool(cmd, pool, err)
		},
	}
	if verb != api.Release {
		cmd.Flags().StringVar(&act.Reason, "reason", "", "Say why, in a `TEXT` that others see")
	}
	if verb == api.Reserve {
		cmd.Flags().Func("for", "Let the reservation lapse after this time, a `D` such as 4h", act.For.Set)
	}
	flags.bind(cmd)
	return cmd
}
