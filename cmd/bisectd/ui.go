package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"bisectd/internal/plain"
	"bisectd/web"
)

func (f *commonFlags) bindUI(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.ui, "ui", false, "Also show it in the dashboard, by a link that signs in, until Ctrl-C")
}

// withPages follows an inquiry. With --ui it serves the dashboard meanwhile, and
// afterwards until it is interrupted; the exit status stays that of the inquiry.
func (f *commonFlags) withPages(cmd *cobra.Command, b backend, id int64, follow func() error) error {
	if !f.ui {
		return follow()
	}
	result, err := b.Result(cmd.Context(), id)
	if err != nil {
		return err
	}
	link, stop, err := b.Dashboard(cmd.Context(), web.InquiryPath(result.Inquiry().Kind, id))
	if err != nil {
		return err
	}
	cmd.PrintErrf("Dashboard: %s\n\n", link)
	status := follow()
	if stop == nil {
		return status
	}
	if cmd.Context().Err() == nil {
		if _, said := errors.AsType[exitStatus](status); status != nil && !said {
			cmd.PrintErrln("bisectd:", plain.Text(status.Error()))
			status = exitError
		}
		cmd.PrintErrf("\nThe dashboard stays up until Ctrl-C: %s\n", link)
		<-cmd.Context().Done()
		// Its pages may have changed the answer.
		post(context.WithoutCancel(cmd.Context()), cmd, b, result)
	}
	return cmp.Or(stop(), status)
}
