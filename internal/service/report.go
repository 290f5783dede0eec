package service

import (
	"context"
	"net"
	"net/url"
	"os"

	"bisectd/internal/api"
	"bisectd/internal/job/ci"
	"bisectd/internal/render/markdown"
	"bisectd/internal/service/notify"
	"bisectd/internal/service/query"
)

// Report returns an inquiry's report in Markdown. It links to pages only on a server, where they last.
func (s Service) Report(ctx context.Context, id int64) (string, error) {
	report, err := s.instance.outline(ctx, s.Reader, id)
	if err != nil {
		return "", err
	}
	if c := report.Comparison; c != nil && c.B.Patched {
		if report.Patch, err = s.Patch(ctx, id); err != nil {
			return "", err
		}
	}
	if b := report.Bisection; b != nil && b.Spec.Split {
		report.Patch, _ = s.Patch(ctx, id) // A report stands without it, and without the repository.
	}
	runs, err := api.All("", func(paging api.Paging) (api.Page[api.Run], error) { return s.Runs(ctx, id, paging) })
	if err != nil {
		return "", err
	}
	report.Examples = markdown.Examples(report.Result, runs)
	for i, example := range report.Examples {
		if report.Examples[i].Log, err = s.Log(ctx, example.Run.ID, example.Run.FailedAttempt, 0); err != nil {
			return "", err
		}
	}
	return report.Markdown(), nil
}

// outline returns a report without its logs and its patch.
func (n *Instance) outline(ctx context.Context, reader query.Reader, id int64) (report markdown.Report, err error) {
	report.DataDir = n.DataDir
	report.Home, _ = os.UserHomeDir() // Without one, no path lies in it.
	if n.Served() {
		report.PublicURL = n.PublicURL
	}
	if report.Result, err = reader.Result(ctx, id); err != nil {
		return report, err
	}
	report.Acts, err = reader.Acts(ctx, id)
	return report, err
}

// poster shows a forge no variable's value, and no link that works only on this machine.
func (n *Instance) poster() notify.Poster {
	read := func(ctx context.Context, id int64) (notify.Wording, string, error) {
		report, err := n.outline(ctx, n.Reader, id)
		if onlyHere(report.PublicURL) {
			report.PublicURL = ""
		}
		if !n.Served() {
			report.CIPage = ci.Page(os.Getenv)
		}
		return report, report.Page(id), err
	}
	return notify.Poster{Store: n.Store, Read: read, Getenv: os.Getenv, Log: n.Log}
}

func onlyHere(address string) bool {
	page, err := url.Parse(address)
	return err != nil || page.Hostname() == "localhost" || net.ParseIP(page.Hostname()).IsLoopback()
}

// Post makes the forge show an inquiry's present answer, if its job asks for that. A
// forge's refusal is no error here; the inquiry's post says what became of it.
func (f *Foreground) Post(ctx context.Context, id int64) error {
	return f.instance.poster().Flush(ctx, id)
}
