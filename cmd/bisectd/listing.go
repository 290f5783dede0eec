package main

import (
	"os"

	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/render/terminal"
)

// listing says how a page of a list is shown.
type listing[T any] struct {
	draw func(terminal.Screen, []T)
	// none is said of an empty list.
	none string
	// cursorFlag is the flag that leads to the next page.
	cursorFlag string
}

func (l listing[T]) print(cmd *cobra.Command, page api.Page[T], asJSON bool) error {
	switch {
	case asJSON:
		return printJSON(cmd, page)
	case len(page.Items) == 0:
		cmd.PrintErrln(l.none)
		return nil
	}
	l.draw(terminal.On(os.Stdout), page.Items)
	if page.Next != nil {
		cmd.PrintErrf("--%s %s lists more.\n", l.cursorFlag, *page.Next)
	}
	return nil
}

// bindNewest adds the flags of a list that starts with the newest.
func bindNewest(cmd *cobra.Command, job *string, paging *api.Paging) {
	cmd.Flags().StringVar(job, "job", "", "List only those of the job with this `NAME`")
	cmd.Flags().IntVar(&paging.Limit, "limit", 20, "List at most `N`")
	cmd.Flags().StringVar(&paging.Cursor, "before", "", "List only those older than this `ID`")
}
