package main

import (
	"cmp"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // A job's image may have no root certificates.

	"bisectd/internal/job"
	"bisectd/internal/refusal"
	"bisectd/internal/runner/remote"
)

func init() { commands = append(commands, newExecCommand) }

func newExecCommand() *cobra.Command {
	var options remote.Options
	cmd := &cobra.Command{
		Use:     "exec",
		GroupID: groupServe,
		Short:   "Carry out one attempt in a pod or a CI job",
		Long: `Exec trades a ticket for one attempt, downloads the tree under test, runs its
phases and reports to bisectd. It needs neither git nor a database. The Kubernetes
runner starts it by itself; a CI job that the webhook runner starts must run it,
with the job's secret in BISECTD_WEBHOOK_SECRET.

It exits 0 once bisectd has the result, even if the test failed.`,
		Example: "  BISECTD_TICKET=$TICKET bisectd exec --url https://bisectd.example.com",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.URL = strings.TrimSpace(cmp.Or(options.URL, os.Getenv(remote.URLVariable)))
			options.Ticket = strings.TrimSpace(cmp.Or(options.Ticket, os.Getenv(remote.TicketVariable)))
			if !isWebURL(options.URL) {
				return refusal.Invalid("url", "%q is not bisectd's URL; give its public URL in --url or %s", options.URL, remote.URLVariable)
			}
			if options.Ticket == "" {
				return refusal.Invalid("ticket", "the ticket is missing; give the one that bisectd sent in --ticket or %s", remote.TicketVariable)
			}
			options.Secret, options.Environ = os.Getenv(job.WebhookSecretVariable), os.Environ()
			options.Log, options.Notes = cmd.OutOrStdout(), cmd.ErrOrStderr()
			return remote.Exec(cmd.Context(), options)
		},
	}
	cmd.Flags().StringVar(&options.URL, "url", "", "Report to the bisectd at this `URL`; also "+remote.URLVariable)
	cmd.Flags().StringVar(&options.Ticket, "ticket", "", "The attempt's `TICKET`; also "+remote.TicketVariable)
	cmd.Flags().StringVar(&options.Dir, "dir", "", "Work in this new `DIR`, which is removed afterwards (default: a temporary one)")
	bindDuration(cmd.Flags(), &options.Patience, "retry-for", 24*time.Hour, "Keep a result for this long, a `D` such as 2h, while bisectd is away")
	return cmd
}

func isWebURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && parsed.Hostname() != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}
