package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/service"
	"bisectd/internal/store/postgres"
)

func init() { commands = append(commands, newDoctorCommand) }

// The oldest git that takes its configuration from the environment, as bisectd passes credentials.
const oldestGitMajor, oldestGitMinor = 2, 31

func newDoctorCommand() *cobra.Command {
	var (
		flags commonFlags
		keys  jobFlags
	)
	cmd := &cobra.Command{
		Use:     "doctor",
		GroupID: groupServe,
		Short:   "Check git, Postgres, the data folder and a job's runner, and say how to mend each",
		Example: "  bisectd doctor\n  bisectd doctor --job nightly.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, d := cmd.Context(), &doctor{Diagnosis: api.Diagnosis{OK: true}, out: cmd.OutOrStdout()}
			if flags.json {
				d.out = io.Discard
			}
			d.say("git")(checkGit(ctx))
			if flags.serverURL() != "" {
				d.say("server")(checkServer(ctx, flags.backendFlags, keys.job))
				if isJobFile(keys.job) {
					_, err := keys.request(cmd, nil)
					d.say("job")(keys.job+": its keys; the server checks the rest when it is saved", err)
				}
			} else {
				d.checkData(ctx, flags.dataFlags)
				if keys.job != "" && d.OK {
					d.say("job")(checkJob(cmd, flags.backendFlags, keys))
				}
			}
			if flags.json {
				if err := printJSON(cmd, d.Diagnosis); err != nil {
					return err
				}
			}
			if !d.OK {
				return exitError
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&keys.job, "job", "", "Also check this job, by its `NAME|FILE`")
	cmd.Flags().StringVar(&flags.publicURL, "public-url", "", "The `URL` at which the job's remote runs would reach bisectd")
	flags.bind(cmd)
	return cmd
}

// doctor keeps each check, and prints a line for it.
type doctor struct {
	api.Diagnosis
	out io.Writer
}

func (d *doctor) say(subject string) func(finding string, problem error) {
	return func(finding string, problem error) {
		verdict := "ok"
		if problem != nil {
			verdict, finding, d.OK = "PROBLEM", problem.Error(), false
		}
		d.add(verdict, subject, finding, problem == nil)
	}
}

func (d *doctor) add(verdict, subject, finding string, ok bool) {
	d.Checks = append(d.Checks, api.Check{Name: strings.ReplaceAll(strings.ToLower(subject), " ", "_"), OK: ok, Detail: finding})
	fmt.Fprintf(d.out, "%-8s %-12s %s\n", verdict, subject, plain.Line(finding))
}

func checkGit(ctx context.Context) (string, error) {
	wanted := fmt.Sprintf("install git %d.%d or later", oldestGitMajor, oldestGitMinor)
	out, err := exec.CommandContext(ctx, "git", "version").Output()
	if err != nil {
		return "", fmt.Errorf("cannot run git (%w); %s", err, wanted)
	}
	var major, minor int
	found := strings.TrimSpace(string(out))
	if _, err := fmt.Sscanf(found, "git version %d.%d", &major, &minor); err != nil || cmp.Or(major-oldestGitMajor, minor-oldestGitMinor) < 0 {
		return "", fmt.Errorf("%s is too old; %s", found, wanted)
	}
	if _, err := exec.LookPath("git-lfs"); err != nil {
		found += ", without git-lfs, which only repositories that use LFS need"
	}
	return found, nil
}

func (d *doctor) checkData(ctx context.Context, flags dataFlags) {
	options, err := flags.options()
	if err != nil {
		d.say("data folder")("", err)
		return
	}
	found := postgres.Inspect(ctx, options.DataDir)
	d.say("data folder")(options.DataDir, found.FolderProblem)
	switch {
	case options.DatabaseURL != "":
		d.say("Postgres")(checkDatabase(ctx, options.DatabaseURL))
	case found.Download != "":
		d.say("Postgres")("none is installed, so the first run will download version "+found.Download, nil)
	default:
		d.say("Postgres")(fmt.Sprintf("a private one, version %d from %s", found.Binaries.Major, found.Binaries.Dir), found.BinariesProblem)
	}
	d.checkConfinement(ctx, options)
}

// checkConfinement finds no problem, since only a server's runs are confined and this may never be one.
func (d *doctor) checkConfinement(ctx context.Context, options service.Options) {
	policy := service.Confinement(ctx, options)
	verdict, finding := "ok", "on a server, local runs are shut out of its environment, data folder and database by "+policy.Means()
	if gaps := policy.Gaps(); len(gaps) > 0 {
		verdict, finding = "note", "on a server, "+strings.Join(gaps, ". Also, ")
	}
	d.add(verdict, "confinement", finding, true)
}

func checkDatabase(ctx context.Context, url string) (string, error) {
	major, err := service.DatabaseVersion(ctx, url)
	return fmt.Sprint("a shared one, version ", major), err
}

func checkJob(cmd *cobra.Command, flags backendFlags, keys jobFlags) (string, error) {
	request, err := keys.request(cmd, nil)
	if err != nil {
		return "", err
	}
	b, err := openLocal(cmd.Context(), flags.dataFlags, flags.listenFlags)
	if err != nil {
		return "", err
	}
	return keys.job + ": its keys, repository, branch and runner", errors.Join(b.Check(cmd.Context(), request), b.Close())
}

// checkServer also looks up a job, whose runner the server checked when it was saved.
func checkServer(ctx context.Context, flags backendFlags, job string) (string, error) {
	return call(ctx, &flags, func(s api.Service) (string, error) {
		session, err := s.Session(ctx)
		if err == nil && job != "" && !isJobFile(job) {
			_, err = s.Job(ctx, job)
		}
		return fmt.Sprintf("%s, as %s, who may %s", flags.serverURL(), session.Name, session.Role), err
	})
}
