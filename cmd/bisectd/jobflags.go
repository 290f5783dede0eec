package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bisectd/internal/api"
	"bisectd/internal/git"
	"bisectd/internal/job"
	"bisectd/internal/job/jobfile"
	"bisectd/internal/plain"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// jobFlags are the flags that a job's keys give.
type jobFlags struct {
	job  string
	spec job.Spec
}

func (f *jobFlags) bind(cmd *cobra.Command, kind record.Kind) {
	f.spec = job.Default()
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.job, "job", "", "Take the other flags from a job, by its `NAME|FILE`")
	for _, key := range job.Keys() {
		if key.Flag == "" || !key.Serves(string(kind)) {
			continue
		}
		field, doc := key.In(&f.spec), key.Doc
		if field.Kind() == reflect.Slice {
			doc += "; repeatable"
		}
		if on, ok := field.Addr().Interface().(*bool); ok {
			flags.BoolVar(on, key.Flag, *on, doc)
		} else {
			flags.Var(keyValue{field, key.Argument}, key.Flag, doc)
		}
	}
	cmd.SetUsageFunc(printUsage)
}

// printUsage lists a command's own flags, and then those of each part of a job under a heading.
func printUsage(cmd *cobra.Command) error {
	parts := map[string]string{}
	for _, key := range job.Keys() {
		parts[key.Flag] = key.Part
	}
	usage := fmt.Sprintf("Usage:\n  %s\n\nExamples:\n%s\n", cmd.UseLine(), cmd.Example)
	for _, section := range []struct{ part, heading string }{
		{"", "Flags"}, {"Work", "What runs"}, {"Search", "What is judged, and how it is sought"}, {"Causes", "Beyond the commit"},
		{"Place", "Where it runs"}, {"Watch", "On a server"},
		{"Posting", "Telling the author"},
	} {
		var flags pflag.FlagSet
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if parts[flag.Name] == section.part {
				flags.AddFlag(flag)
			}
		})
		if flags.HasFlags() {
			usage += fmt.Sprintf("\n%s:\n%s", section.heading, flags.FlagUsages())
		}
	}
	cmd.Print(usage)
	return nil
}

// bindDuration adds a flag that reads a duration as a job's keys do.
func bindDuration(flags *pflag.FlagSet, into *time.Duration, name string, unsaid time.Duration, usage string) {
	*into = unsaid
	flags.Var((*job.Duration)(into), name, usage)
}

// keyValue sets a job's key from a flag.
type keyValue struct {
	field    reflect.Value
	argument string
}

func (v keyValue) Type() string { return v.argument }

func (v keyValue) String() string {
	if v.field.IsZero() {
		return ""
	}
	return fmt.Sprint(v.field.Interface())
}

func (v keyValue) Set(text string) error {
	switch field := v.field.Addr().Interface().(type) {
	case interface{ Set(string) error }:
		return field.Set(text)
	case *[]string:
		*field = append(*field, text)
	case *int:
		n, err := strconv.Atoi(text)
		if err != nil {
			return errors.New("give a whole number")
		}
		*field = n
	default:
		v.field.SetString(text)
	}
	return nil
}

// request returns the job that the flags and the command describe, with the
// files that it names in the caller's folder.
func (f *jobFlags) request(cmd *cobra.Command, command []string) (request api.Request, err error) {
	given := job.Overrides{}
	for _, key := range job.Keys() {
		if key.Flag != "" && cmd.Flags().Changed(key.Flag) {
			given.Set(key.Name, key.In(&f.spec).Interface())
		}
	}
	if len(command) > 0 {
		given.Set("command", command)
	}
	f.warnOfSecrets(cmd, command)
	if f.job == "" || isJobFile(f.job) {
		_, spec, err := readJob(cmd.Context(), f.job, given)
		return api.Request{Keys: spec.Overrides()}, err
	}
	// A saved job is completed where it is kept; only what is given here is sent.
	spec, err := job.Default().With(given)
	if err != nil {
		return request, err
	}
	if spec, err = collect(cmd.Context(), spec); err != nil {
		return request, err
	}
	collected := spec.Overrides()
	for name, value := range collected {
		if _, ok := given[name]; ok || name == "files" || name == "over_values" {
			given[name] = value
		}
	}
	return api.Request{Job: f.job, Keys: given}, nil
}

// warnOfSecrets says where the caller's shell has put a secret's value into what is stored.
func (f *jobFlags) warnOfSecrets(cmd *cobra.Command, command []string) {
	const shortest = 6 // A shorter value may be there by chance.
	stored := strings.Join(slices.Concat(command, f.spec.Env, []string{f.spec.Build, f.spec.Setup, f.spec.Teardown}), "\n")
	for _, name := range f.spec.Secret {
		if value := os.Getenv(name); len(value) >= shortest && strings.Contains(stored, value) {
			cmd.PrintErrf("Warning: the value of secret %s is in a command or in --env, which are stored; write $%[1]s in single quotes, as in sh -c '...'.\n", plain.Line(name))
		}
	}
}

func isJobFile(name string) bool {
	return strings.Contains(name, "/") || slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(name))
}

// readJob returns the job in a file, or the default one, with keys replaced
// and the caller's files collected. Paths are relative to the caller's folder.
func readJob(ctx context.Context, path string, given job.Overrides) (typed jobfile.File, spec job.Spec, err error) {
	spec = job.Default()
	spec.Repo = "."
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return typed, spec, refusal.Invalid("job", "cannot read the job: %v; give the path of a YAML file", err)
		}
		defer file.Close()
		if typed, err = jobfile.Read(file); err == nil {
			spec, err = spec.With(typed.Keys)
		}
		if err != nil {
			return typed, spec, fmt.Errorf("%s: %w", path, err)
		}
	}
	if spec, err = spec.With(given); err != nil {
		return typed, spec, err
	}
	if spec, err = collect(ctx, spec); err != nil {
		return typed, spec, err
	}
	return typed, spec, spec.Validate()
}

func collect(ctx context.Context, spec job.Spec) (job.Spec, error) {
	folder, err := os.Getwd()
	if err != nil {
		return spec, err
	}
	// The repo stays as it was typed, since an absolute path may be a server's.
	typed := spec.Repo
	if typed != "" {
		if spec.Repo, err = git.Locate(ctx, typed); err != nil && !filepath.IsAbs(typed) {
			return spec, err
		}
	}
	spec, err = jobfile.Collect(ctx, spec, folder)
	if spec.Repo = typed; err != nil {
		return spec, err
	}
	return withProxyFile(ctx, spec)
}
