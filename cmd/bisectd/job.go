package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/plain"
	"bisectd/internal/render"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newJobCommand) }

func newJobCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "job",
		GroupID: groupServe,
		Short:   "Save, list, show and delete jobs",
		Long: `A job says how to build, run and measure one repository. Keep it in a YAML file
in that repository; its keys are the flags of "bisectd run", with _ for -:

  name: nightly
  command: [./bench.sh]
  metric: latency
  min_effect: 5%`,
		Example: "  bisectd job apply nightly.yaml\n  bisectd run --job nightly --good v1.4.0",
		Args:    cobra.NoArgs,
		RunE:    showHelp,
	}
	cmd.AddCommand(newJobApplyCommand(), newJobListCommand(), newJobShowCommand(), newJobHistoryCommand(), newJobRestoreCommand(), newJobDeleteCommand())
	return cmd
}

func newJobApplyCommand() *cobra.Command {
	var (
		flags commonFlags
		name  string
	)
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Add or replace a job, with the scripts, overlays and patches that it names",
		Long: `Apply saves the job in a YAML or JSON file. Paths in it are relative to the folder
that you are in. For a server, a relative repo such as the default "." becomes
that clone's remote. Bisections under way keep the job as it was.`,
		Example: "  bisectd job apply nightly.yaml --server https://bisectd.example.com",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, spec, err := readJob(cmd.Context(), args[0], nil)
			if err != nil {
				return err
			}
			name = cmp.Or(name, file.Name, strings.TrimSuffix(filepath.Base(args[0]), filepath.Ext(args[0])))
			if err := job.ValidateName("name", name); err != nil {
				return fmt.Errorf("%w, in --name or the key name", err)
			}
			edit := api.JobEdit{Name: name, Keys: spec.Overrides(), YAML: file.Text}
			edit.Keys.Set("files", spec.Files) // Even none, so that the earlier ones go.
			saved, err := call(cmd.Context(), &flags.backendFlags, func(s api.Service) (api.Job, error) {
				saved, err := s.SaveJob(cmd.Context(), edit)
				if err == nil {
					tellOfReplaced(cmd, s, saved)
				}
				return saved, err
			})
			switch {
			case err != nil:
				return err
			case flags.json:
				return printJSON(cmd, saved)
			}
			uploaded := ""
			if len(spec.Files) > 0 {
				uploaded = ", with " + render.Count(len(spec.Files), "file")
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Saved job %s of %s%s.\n", name, plain.Line(saved.Repo), uploaded)
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "Save it under this `NAME` (default: the key name, or else the file's)")
	flags.bind(cmd)
	return cmd
}

func newJobListCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the saved jobs",
		Example: "  bisectd job list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			jobs, err := call(ctx, &flags.backendFlags, func(s api.Service) ([]api.Job, error) {
				return api.All("", func(paging api.Paging) (api.Page[api.Job], error) { return s.Jobs(ctx, paging) })
			})
			if err != nil {
				return err
			}
			return listing[api.Job]{
				draw: drawJobs, none: "No job is saved. `bisectd job --help` says how to add one.",
			}.print(cmd, api.Page[api.Job]{Items: jobs}, flags.json)
		},
	}
	flags.bind(cmd)
	return cmd
}

func drawJobs(screen terminal.Screen, jobs []api.Job) {
	rows := make([][]string, len(jobs))
	for i, j := range jobs {
		rows[i] = []string{plain.Line(j.Name), plain.Line(cmp.Or(j.Metric.String(), j.Test, "failures")), string(j.Runner), humanize.Time(j.UpdatedAt), plain.Line(j.Repo)}
	}
	screen.Table([]string{"NAME", "JUDGES", "RUNNER", "SAVED", "REPOSITORY"}, rows)
}

func newJobShowCommand() *cobra.Command {
	var (
		flags   commonFlags
		version int
	)
	cmd := &cobra.Command{
		Use:     "show NAME",
		Short:   "Print a job as YAML, with its secrets masked",
		Example: "  bisectd job show nightly",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			saved, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Job, error) { return jobAt(ctx, s, args[0], version) })
			switch {
			case err != nil:
				return err
			case flags.json:
				return printJSON(cmd, saved)
			}
			if !strings.Contains(saved.YAML, "#") {
				saved.YAML = "" // With no comment to keep, every job is printed in one layout.
			}
			text, err := jobfile.Text(saved.YAML, saved.Spec)
			if err == nil {
				text, err = jobfile.Named(text, saved.Name)
			}
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), plain.Text(text))
			}
			return err
		},
	}
	cmd.Flags().IntVar(&version, "version", 0, "Print the earlier version `N`, as \"job history\" lists it")
	flags.bind(cmd)
	return cmd
}
