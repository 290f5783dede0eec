package main

import (
	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/record"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newListCommand) }

func newListCommand() *cobra.Command {
	var (
		flags  commonFlags
		filter api.InquiryFilter
		states []string
	)
	cmd := &cobra.Command{
		Use:     "list",
		GroupID: groupBisect,
		Short:   "List bisections and comparisons, the newest first",
		Example: "  bisectd list --job nightly\n  bisectd list --state running,paused",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			for _, state := range states {
				filter.States = append(filter.States, record.State(state))
			}
			return flags.with(cmd.Context(), func(b backend) error {
				page, err := b.Results(cmd.Context(), filter)
				if err != nil {
					return err
				}
				return printList(cmd, page, filter, flags.json)
			})
		},
	}
	bindNewest(cmd, &filter.Job, &filter.Paging)
	cmd.Flags().StringSliceVar(&states, "state", nil, "List only those in this `STATE`, such as running, paused, failed or found")
	flags.bind(cmd)
	return cmd
}

func printList(cmd *cobra.Command, page api.Page[api.Result], filter api.InquiryFilter, asJSON bool) error {
	if asJSON {
		documents := api.Page[any]{Items: []any{}, Next: page.Next}
		for _, result := range page.Items {
			documents.Items = append(documents.Items, result.Document())
		}
		return printJSON(cmd, documents)
	}
	none := "Nothing yet. `bisectd demo` shows a bisection, and `bisectd run --help` says how to start your own."
	if filter.Job != "" || filter.Cursor != "" || len(filter.States) > 0 {
		none = "There are none. `bisectd list` lists all."
	}
	return listing[api.Result]{draw: terminal.Screen.Results, none: none, cursorFlag: "before"}.print(cmd, page, false)
}
