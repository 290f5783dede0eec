package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/api/client"
	"bisectd/internal/job"
	"bisectd/internal/job/ci"
	"bisectd/internal/measure/format"
	"bisectd/internal/plain"
	"bisectd/internal/refusal"
	"bisectd/internal/render"
	"bisectd/internal/runner/machine"
	"bisectd/internal/runner/outcome"
)

func init() { commands = append(commands, newPushCommand) }

type pushFlags struct {
	uploadFlags
	commit, run, outcome string
}

func newPushCommand() *cobra.Command {
	var flags pushFlags
	cmd := &cobra.Command{
		Use:     "push --job NAME [FILE|GLOB]...",
		GroupID: groupSeries,
		Short:   "Add a CI run's result files to a job's series",
		Long: `Push adds the files of one CI run, in any format that "bisectd parse" reads; - is
standard input. Nothing is sent unless every file can be read, and pushing the
same again changes nothing.

The commit is the one that the files name, or else the one that is checked out.
On GitHub Actions, GitLab, Jenkins, Buildkite, CircleCI and Prow, the run's id is
CI's, and the variant is the system and the architecture, such as linux/amd64.
Give --variant where the legs of a matrix differ in anything else.`,
		Example: "  bisectd push --job nightly bench.json 'reports/**/*.xml'\n  bisectd push --job nightly --outcome infrastructure",
		RunE:    flags.push,
	}
	cmd.Flags().StringVar(&flags.commit, "commit", "", "The tested commit, as a hash or a `REV` of this folder's repository")
	cmd.Flags().StringVar(&flags.run, "run", "", "The run's `ID`; pushes with the same one are one run")
	cmd.Flags().StringVar(&flags.outcome, "outcome", "", "How the run ended: `pass|failure|timeout|infrastructure`")
	flags.bind(cmd)
	return cmd
}

// resultFile is a file that has been read and understood.
type resultFile struct {
	name    string
	report  format.Report
	content []byte
}

// names returns those of its metrics and tests.
func (f resultFile) names() (names []string) {
	for _, metric := range f.report.Measurements {
		names = append(names, metric.Name)
	}
	for _, test := range f.report.Tests {
		names = append(names, test.Name)
	}
	return names
}

func (f *pushFlags) push(cmd *cobra.Command, patterns []string) error {
	ctx := cmd.Context()
	files, err := f.readFiles(cmd, patterns)
	if err != nil {
		return err
	}
	of, err := f.identify(cmd, files)
	if err != nil {
		return err
	}
	if files, err = withParts(files); err != nil {
		return err
	}
	receipts, sent := api.Page[api.Receipt]{}, map[string]bool{}
	for _, file := range files {
		of.File = file.content
		receipt, err := whileAway(cmd, &f.uploadFlags, func(s api.Service) (api.Receipt, error) { return s.Push(ctx, f.job, of) })
		if err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
		// The files of one push are of one leg.
		if slices.ContainsFunc(file.names(), func(name string) bool { return sent[name] }) {
			receipt.Warning = ""
		}
		for _, name := range file.names() {
			sent[name] = true
		}
		if receipts.Items = append(receipts.Items, receipt); receipt.Warning != "" {
			cmd.PrintErrln(plain.Line(receipt.Warning))
		}
	}
	if f.json {
		return printJSON(cmd, receipts)
	}
	printReceipts(cmd, f.job, files, receipts.Items)
	return nil
}

// withParts adds, as a run does, each file's own metrics where files that are no repeats give one name.
func withParts(files []resultFile) ([]resultFile, error) {
	var paths []string
	var reports []format.Report
	for _, file := range files {
		paths, reports = append(paths, file.name), append(reports, file.report)
	}
	parts := format.Parts(paths, reports)
	if len(parts.Measurements) == 0 {
		return files, nil
	}
	var content bytes.Buffer
	err := parts.WriteJSON(&content)
	return append(files, resultFile{name: "by file", report: parts, content: content.Bytes()}), err
}

// readFiles returns the files that the patterns name, or one empty file for an outcome alone.
func (f *pushFlags) readFiles(cmd *cobra.Command, patterns []string) (files []resultFile, err error) {
	for _, pattern := range patterns {
		paths := []string{pattern}
		if _, err := os.Stat(pattern); err != nil && strings.ContainsAny(pattern, "*?[{") {
			paths, _ = doublestar.FilepathGlob(pattern, doublestar.WithFilesOnly()) // What is no glob matches nothing.
		}
		if len(paths) == 0 && (f.outcome == "" || f.outcome == string(outcome.Pass)) {
			return nil, refusal.Invalid("", "no file matches %s; check the folder, or say with --outcome that the run failed", pattern)
		}
		for _, path := range paths {
			file, err := readFileArgument(cmd, path, readResultFile)
			if file.name = path; err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	switch {
	case len(files) > 0:
		return files, nil
	case f.outcome == "":
		return nil, refusal.Invalid("", "there is nothing to push; name a result file, or give --outcome")
	}
	return []resultFile{{name: "the outcome"}}, nil
}

func readResultFile(r io.Reader) (resultFile, error) {
	content, err := readUpload(r)
	if err != nil {
		return resultFile{}, err
	}
	report, err := format.Parse(bytes.NewReader(content))
	return resultFile{report: report, content: content}, err
}

// identify returns what the files are results of.
func (f *pushFlags) identify(cmd *cobra.Command, files []resultFile) (of api.Push, err error) {
	found := ci.Detect(os.Getenv)
	if of.Commit, err = f.testedCommit(cmd, found, files); err != nil {
		return of, err
	}
	if f.commit == "" && found.Commit != "" && !strings.HasPrefix(found.Commit, of.Commit) {
		cmd.PrintErrf("The results go to %s, which was tested, though %s was set off by %s; if that is wrong, give --commit.\n",
			plain.Short(of.Commit), found.Service, plain.Short(found.Commit))
	}
	// Outside CI, the same files are the same run.
	var digests []string
	for _, file := range files {
		digests = append(digests, job.Digest(file.content))
	}
	slices.Sort(digests)
	of.Run = cmp.Or(f.run, found.ID, "files-"+job.Digest([]byte(strings.Join(digests, "") + f.outcome))[:12])
	of.Variant, of.CIJob, of.Outcome = found.Variant, fmt.Sprintf("%.100s", found.Job), outcome.Kind(f.outcome)
	of.Machine = machine.This(os.Getenv)
	if cmd.Flags().Changed("variant") {
		of.Variant = f.variant
	}
	return of, nil
}

// testedCommit returns the commit that --commit or the files name, or else the one that is checked out.
func (f *pushFlags) testedCommit(cmd *cobra.Command, found ci.Run, files []resultFile) (commit string, err error) {
	ctx, namedBy := cmd.Context(), "--commit"
	if f.commit != "" {
		commit = cmp.Or(ci.Resolve(ctx, ".", f.commit), f.commit)
	}
	for _, file := range files {
		if commit == "" {
			commit, namedBy = file.report.Commit, file.name
		}
		if other := file.report.OtherCommit(commit); other != "" && commit != "" {
			return "", refusal.Invalid("commit", "%s holds results of commit %s, while %s names %s; push only the files that were written for one commit",
				file.name, plain.Short(other), namedBy, plain.Short(commit))
		}
	}
	switch {
	case commit != "":
	case found.Service == "":
		commit = ci.Resolve(ctx, ".", "HEAD")
	default:
		commit, err = found.Tested(ctx, []string{".", filepath.Dir(files[0].name)}, func() (string, error) {
			saved, err := whileAway(cmd, &f.uploadFlags, func(s api.Service) (api.Job, error) { return s.Job(ctx, f.job) })
			return saved.Repo, err
		})
	}
	if commit == "" && err == nil {
		err = refusal.Invalid("commit", "cannot tell which commit was tested: this is no git checkout and no CI that bisectd knows; give --commit")
	}
	return commit, err
}

func printReceipts(cmd *cobra.Command, job string, files []resultFile, receipts []api.Receipt) {
	out, last := cmd.OutOrStdout(), receipts[len(receipts)-1]
	for i, receipt := range receipts {
		said := render.Count(receipt.Metrics, "metric") + " and " + render.Count(receipt.Tests, "test")
		if files[i].content == nil {
			said = receipt.Outcome
		}
		if receipt.Repeated {
			said += ", there already"
		}
		fmt.Fprintf(out, "%s: %s\n", plain.Line(files[i].name), said)
	}
	fmt.Fprintf(out, "Job %s has run %s at %s%s, with %s.\n",
		job, plain.Line(last.Run), plain.Short(last.Commit.Commit), render.OnVariant(plain.Line(last.Variant)), render.Count(last.Points, "point"))
	for _, note := range append(last.Notes, last.LeftOut) {
		if note != "" {
			cmd.PrintErrln(plain.Line(note))
		}
	}
}

// uploadFlags say where a file goes.
type uploadFlags struct {
	commonFlags
	job, variant string
	patience     time.Duration
}

func (f *uploadFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.job, "job", "", "The `NAME` of the job")
	cmd.Flags().StringVar(&f.variant, "variant", "", "The `NAME` of the leg of a matrix; where a job has several, each has series of its own")
	bindDuration(cmd.Flags(), &f.patience, "retry-for", 2*time.Minute, "Keep trying for this long, a `D` such as 10m, while the server is away")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return needFlag(cmd, "job") }
	f.commonFlags.bind(cmd)
}

func readUpload(r io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, format.MaxFile+1))
	if len(content) > format.MaxFile {
		return nil, refusal.TooLarge("", "the file is larger than %d MiB; split it into several", format.MaxFile>>20)
	}
	return content, err
}

// whileAway calls a use case that is safe to repeat, again and again while the server is away.
func whileAway[T any](cmd *cobra.Command, f *uploadFlags, useCase func(api.Service) (T, error)) (T, error) {
	deadline := time.Now().Add(f.patience)
	for pause := 500 * time.Millisecond; ; pause = min(2*pause, 15*time.Second) {
		answer, err := call(cmd.Context(), &f.backendFlags, useCase)
		if !errors.Is(err, client.ErrAway) || time.Now().After(deadline) {
			return answer, err
		}
		cmd.PrintErrf("%s; trying again\n", plain.Line(err.Error()))
		select {
		case <-cmd.Context().Done():
			return answer, err
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
}
