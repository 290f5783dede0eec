package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/refusal"
	"bisectd/internal/render/terminal"
)

func newJobHistoryCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "history NAME",
		Short:   "List the versions of a job that saves have replaced",
		Example: "  bisectd job history nightly\n  bisectd job show nightly --version 3",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			versions, err := call(ctx, &flags.backendFlags, func(s api.Service) ([]api.JobVersion, error) { return jobVersions(ctx, s, args[0]) })
			if err != nil {
				return err
			}
			return listing[api.JobVersion]{draw: drawJobVersions, none: "No save has changed this job."}.print(cmd, api.Page[api.JobVersion]{Items: versions}, flags.json)
		},
	}
	flags.bind(cmd)
	return cmd
}

func jobVersions(ctx context.Context, s api.Service, name string) ([]api.JobVersion, error) {
	return api.All("", func(paging api.Paging) (api.Page[api.JobVersion], error) { return s.JobVersions(ctx, name, paging) })
}

// jobAt returns a job as it is, or with a version other than 0 as it was.
func jobAt(ctx context.Context, s api.Service, name string, version int) (api.Job, error) {
	if version == 0 {
		return s.Job(ctx, name)
	}
	versions, err := jobVersions(ctx, s, name)
	if at := slices.IndexFunc(versions, func(v api.JobVersion) bool { return v.Version == version }); at >= 0 {
		return versions[at].Job, nil
	} else if err == nil {
		err = refusal.NotFound("job %q has no earlier version %d; `bisectd job history %[1]s` lists them", name, version)
	}
	return api.Job{}, err
}

func drawJobVersions(screen terminal.Screen, versions []api.JobVersion) {
	rows := make([][]string, len(versions))
	for i, v := range versions {
		rows[i] = []string{strconv.Itoa(v.Version), humanize.Time(v.Job.UpdatedAt), plain.Line(v.Job.UpdatedBy), humanize.Time(v.ReplacedAt)}
	}
	screen.Table([]string{"VERSION", "SAVED", "BY", "REPLACED"}, rows)
}

// tellOfReplaced says which version a save has replaced, if it changed the job.
func tellOfReplaced(cmd *cobra.Command, s api.Service, saved api.Job) {
	newest, _ := s.JobVersions(cmd.Context(), saved.Name, api.Paging{Limit: 1}) // The save stands in any case.
	if len(newest.Items) > 0 && newest.Items[0].ReplacedAt.Equal(saved.UpdatedAt) {
		v := newest.Items[0]
		cmd.PrintErrf("This replaces what %s saved %s; `bisectd job restore %s %d` brings that back.\n", plain.Line(v.Job.UpdatedBy), humanize.Time(v.Job.UpdatedAt), saved.Name, v.Version)
	}
}

func newJobRestoreCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "restore NAME VERSION",
		Short:   "Save an earlier version of a job again, with its secrets and files",
		Example: "  bisectd job restore nightly 3",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			version, err := strconv.Atoi(args[1])
			if err != nil {
				return refusal.Invalid("version", "version %.40q is not a number; `bisectd job history %s` lists them", args[1], args[0])
			}
			saved, err := call(cmd.Context(), &flags.backendFlags, func(s api.Service) (api.Job, error) { return s.RestoreJob(cmd.Context(), args[0], version) })
			switch {
			case err != nil:
				return err
			case flags.json:
				return printJSON(cmd, saved)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Restored version %d of job %s.\n", version, saved.Name)
			return nil
		},
	}
	flags.bind(cmd)
	return cmd
}
