package main

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"bisectd/internal/api"
	"bisectd/internal/plain"
	"bisectd/internal/render/terminal"
)

func init() { commands = append(commands, newTokenCommand) }

func newTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "token",
		GroupID: groupServe,
		Short:   "Make, list and revoke the tokens of the API and the dashboard",
		Long: `A token has one of three roles. With read it sees everything but secrets. With
operate it also starts and steers bisections and comparisons of saved jobs. With
administer it also defines jobs and tokens, and so can run any command on the server.

Without --server these commands work on the data folder or the database, whether
or not a server runs, and need no token themselves.`,
		Example: "  bisectd token create ci --role operate",
		Args:    cobra.NoArgs,
		RunE:    showHelp,
	}
	cmd.AddCommand(newTokenCreateCommand(), newTokenListCommand(), newTokenRevokeCommand())
	return cmd
}

func newTokenCreateCommand() *cobra.Command {
	var (
		flags  commonFlags
		wanted api.NewToken
	)
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Make a token, and print it this once",
		Example: "  bisectd token create ci --role operate",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			wanted.Name = args[0]
			token, err := call(ctx, &flags.backendFlags, func(s api.Service) (api.Token, error) { return s.CreateToken(ctx, wanted) })
			switch {
			case err != nil:
				return err
			case flags.json:
				return printJSON(cmd, token)
			}
			cmd.PrintErrf("Token %s may %s. It is shown only now:\n", wanted.Name, wanted.Role)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), token.Secret)
			return err
		},
	}
	cmd.Flags().StringVar(&wanted.Role, "role", string(api.Read), "Let it `read|operate|administer`")
	flags.bind(cmd)
	return cmd
}

func newTokenListCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tokens, without their secrets",
		Example: "  bisectd token list",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			tokens, err := call(ctx, &flags.backendFlags, func(s api.Service) ([]api.Token, error) { return s.Tokens(ctx) })
			if err != nil {
				return err
			}
			return listing[api.Token]{
				draw: drawTokens, none: "No token is stored. `bisectd token create NAME --role ROLE` makes one.",
			}.print(cmd, api.Page[api.Token]{Items: tokens}, flags.json)
		},
	}
	flags.bind(cmd)
	return cmd
}

func drawTokens(screen terminal.Screen, tokens []api.Token) {
	rows := make([][]string, len(tokens))
	for i, token := range tokens {
		use := "never used"
		switch {
		case token.RevokedAt != nil:
			use = "revoked " + humanize.Time(*token.RevokedAt)
		case token.LastUsedAt != nil:
			use = "used " + humanize.Time(*token.LastUsedAt)
		}
		rows[i] = []string{plain.Line(token.Name), token.Role, humanize.Time(token.CreatedAt), plain.Line(token.CreatedBy), use}
	}
	screen.Table([]string{"NAME", "ROLE", "MADE", "BY", "STATE"}, rows)
}

func newTokenRevokeCommand() *cobra.Command {
	var flags backendFlags
	cmd := &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token at once, on every server",
		Example: "  bisectd token revoke ci",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			err := flags.with(ctx, func(b backend) error { return b.RevokeToken(ctx, args[0]) })
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Revoked token %s.\n", args[0])
			}
			return err
		},
	}
	flags.bind(cmd)
	return cmd
}
