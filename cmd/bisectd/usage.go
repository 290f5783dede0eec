package main

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bisectd/internal/refusal"
)

// habits holds the commands of other tools, and ours that do the same.
var habits = map[string]string{"bisect": "run", "start": "run", "status": "list", "ls": "list", "stop": "cancel", "ui": "serve", "rm": "delete"}

// explainUsage has a command and those below it say what they take, in place of cobra's counts.
func explainUsage(cmd *cobra.Command) {
	cmd.SetFlagErrorFunc(explainFlag)
	cmd.Flags().VisitAll(refuseRepeats)
	if accepts := cmd.Args; accepts != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			err := accepts(cmd, args)
			if _, explained := errors.AsType[*refusal.Error](err); err == nil || explained {
				return err
			}
			return explainArguments(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		explainUsage(sub)
	}
}

func explainArguments(cmd *cobra.Command, args []string) error {
	if cmd.HasSubCommands() {
		return unknownCommand(cmd, args[0])
	}
	_, takes, _ := strings.Cut(cmd.Use, " ")
	if takes == "" {
		return fmt.Errorf("%s takes only flags, and got %q", cmd.Name(), args[0])
	}
	return fmt.Errorf("%s takes %s, as in `%s`", cmd.Name(), takes, firstExample(cmd))
}

func firstExample(cmd *cobra.Command) string {
	example, _, _ := strings.Cut(cmd.Example, "\n")
	return strings.TrimSpace(example)
}

func unknownCommand(parent *cobra.Command, typed string) error {
	var names []string
	for _, sub := range parent.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	meant := habits[typed]
	if !slices.Contains(names, meant) {
		meant = nearest(typed, names)
	}
	if meant == "" {
		return fmt.Errorf("unknown command %q", typed)
	}
	return fmt.Errorf("unknown command %q (did you mean `%s %s`?)", typed, parent.CommandPath(), meant)
}

// singleValue is a flag that holds one value, so that a second would replace the first.
type singleValue struct {
	pflag.Value
	flag *pflag.Flag
}

var errRepeated = errors.New("the flag is repeated")

func (v singleValue) Set(text string) error {
	first := v.String()
	if err := v.Value.Set(text); err != nil || !v.flag.Changed || v.String() == first {
		return err
	}
	return errRepeated
}

func refuseRepeats(flag *pflag.Flag) {
	_, list := flag.Value.(pflag.SliceValue)
	if key, ok := flag.Value.(keyValue); ok {
		list = key.field.Kind() == reflect.Slice
	}
	// A switch has no value to lose.
	if !list && flag.NoOptDefVal == "" {
		flag.Value = singleValue{flag.Value, flag}
	}
}

func explainFlag(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, errRepeated) {
		return fmt.Errorf("--%s is given twice, and takes one value; leave one of them out", invalid.GetFlag().Name)
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	switch {
	case !ok:
		return err
	case cmd.HasSubCommands() && cmd.Flags().NArg() > 0:
		return unknownCommand(cmd, cmd.Flags().Arg(0))
	}
	typed, dashes := unknown.GetSpecifiedName(), "--"
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		typed, dashes = letters, "-"
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if meant := nearest(typed, names); meant != "" {
		return fmt.Errorf("unknown flag %s%s (did you mean --%s?)", dashes, typed, meant)
	}
	return fmt.Errorf("unknown flag %s%s", dashes, typed)
}

// nearest returns the name of which typed is a slip or the start, or nothing.
func nearest(typed string, names []string) string {
	distance := func(name string) int { return levenshtein.ComputeDistance(name, typed[:min(len(typed), 64)]) }
	if best := slices.MinFunc(names, func(a, b string) int { return distance(a) - distance(b) }); distance(best) <= min(2, len(typed)/2) {
		return best
	}
	if at := slices.IndexFunc(names, func(name string) bool { return len(typed) > 2 && strings.HasPrefix(name, typed) }); at >= 0 {
		return names[at]
	}
	return ""
}

// needFlag refuses a command that got none of these flags.
func needFlag(cmd *cobra.Command, names ...string) error {
	if len(names) == 0 || slices.ContainsFunc(names, cmd.Flags().Changed) {
		return nil
	}
	return refusal.Invalid("", "%s needs --%s, as in `%s`", cmd.Name(), strings.Join(names, " or --"), firstExample(cmd))
}
