// Package webhook runs attempts in any CI system: it posts a ticket to a URL,
// and the job that this starts runs `bisectd exec`. It cannot see or stop that
// job. The ticket keeps an attempt from running twice, silence shows one that
// was lost, and the answer to a heartbeat stops one that is no longer wanted.
package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"bisectd/internal/job"
	"bisectd/internal/pause"
	"bisectd/internal/plain"
	"bisectd/internal/refusal"
	"bisectd/internal/runner"
)

const (
	defaultBody = `{"ticket": "{{ticket}}", "url": "{{url}}", "run": {{run}}, "commit": "{{commit}}", "member": "{{member}}"}`
	callTimeout = 30 * time.Second
	maxAnswer   = 64 << 10
	// leastSecret is the length below which a secret could be guessed while its ticket is valid.
	leastSecret = 16
)

// Runner starts CI jobs. Its zero value is ready to use.
type Runner struct{}

var _ runner.Remote = Runner{}

// client follows no redirect, which would turn the POST into a GET or carry its credentials elsewhere.
var client = &http.Client{Timeout: callTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// retryAt holds, by host, the time that a Retry-After header named. It binds every attempt, since a rate limit counts them all.
var retryAt sync.Map

// Check refuses a job whose request cannot be made for one of these members. It sends nothing.
func (Runner) Check(ctx context.Context, spec job.Spec, members []job.Member, _ string) error {
	for _, member := range members {
		if _, _, err := request(ctx, runner.Launch{Place: spec.Place, Member: member, Ticket: "ticket"}); err != nil {
			return err
		}
	}
	return nil
}

// Start makes the request. If that is repeated, the second CI job finds its ticket used.
func (Runner) Start(ctx context.Context, launch runner.Launch) error {
	r, secrets, err := request(ctx, launch)
	if err != nil {
		return err
	}
	if until, ok := retryAt.Load(r.URL.Host); ok && time.Now().Before(until.(time.Time)) {
		return fmt.Errorf("the webhook at %s asked for no request before %s", r.URL.Host, until.(time.Time).UTC().Format("15:04:05 MST"))
	}
	response, err := client.Do(r)
	if err != nil {
		return fmt.Errorf("cannot reach the webhook at %s: %s", r.URL.Host, mask(errors.Unwrap(err).Error(), secrets))
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // The status has the last word.
	// Jenkins answers See Other for a build that is in its queue already.
	queued := response.StatusCode == http.StatusSeeOther && strings.Contains(response.Header.Get("Location"), "/queue/")
	if response.StatusCode/100 == 2 || queued {
		return nil
	}
	if wait := pause.Asked(response.Header, time.Now()); wait > 0 {
		retryAt.Store(r.URL.Host, time.Now().Add(wait))
	}
	said := fmt.Sprintf("%.300s", plain.Line(mask(cmp.Or(response.Header.Get("Location"), string(answer)), secrets)))
	return errors.New(strings.TrimSuffix(fmt.Sprintf("the webhook at %s answered %s: %s", r.URL.Host, response.Status, said), ": "))
}

// Poll sees nothing.
func (Runner) Poll(context.Context, runner.Launch) (runner.Status, error) {
	return runner.Status{Stage: runner.Unseen}, nil
}

// Remove has nothing to take away.
func (Runner) Remove(context.Context, runner.Launch) error { return nil }

// Close has nothing to let go of.
func (Runner) Close() {}

// request fills in the job's templates, and also returns the secrets that went into them.
func request(ctx context.Context, launch runner.Launch) (_ *http.Request, secrets []string, err error) {
	hook := launch.Place.Webhook
	if name := hook.SecretVariable(); len(strings.TrimSpace(os.Getenv(name))) < leastSecret {
		return nil, nil, refusal.Invalid("webhook_secret", "%s must hold a secret of %d characters or more where bisectd runs, as from `openssl rand -hex 24`; give the CI job the same as %s",
			name, leastSecret, job.WebhookSecretVariable)
	}
	values, secrets, err := placeholderValues(launch)
	if err != nil {
		return nil, nil, err
	}
	fill := func(text string, escape func(string) string) string {
		return job.Fill(text, func(name string) string { return escape(values[name]) })
	}
	body := strings.TrimSpace(cmp.Or(hook.WebhookBody, defaultBody))
	contentType := "application/x-www-form-urlencoded"
	if strings.HasPrefix(body, "[") || strings.HasPrefix(body, "{") && !strings.HasPrefix(body, "{{") {
		if contentType, body = "application/json", fill(body, escapeJSON); !json.Valid([]byte(body)) {
			return nil, nil, refusal.Invalid("webhook_body", `webhook_body is not valid JSON; put each placeholder within quotes, as in {"ticket": "{{ticket}}"}`)
		}
	} else {
		body = fill(body, escapeURL)
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, fill(hook.WebhookURL, escapeURL), strings.NewReader(body))
	if err != nil {
		return nil, nil, refusal.Invalid("webhook_url", "webhook_url is no URL once its placeholders are filled in; check the values of its variables")
	}
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("User-Agent", "bisectd")
	for _, header := range hook.WebhookHeader {
		name, value, _ := strings.Cut(header, ":")
		r.Header.Set(name, strings.TrimSpace(fill(value, strings.TrimSpace)))
	}
	return r, secrets, nil
}

// shortestQuoted is the least length of a member's variable that is masked in the webhook's answer.
const shortestQuoted = 6

func placeholderValues(launch runner.Launch) (values map[string]string, secrets []string, err error) {
	values = map[string]string{
		"ticket": launch.Ticket, "url": launch.URL, "run": strconv.FormatInt(launch.Order.Run, 10), "commit": launch.Order.Commit, "member": launch.Member.Name,
	}
	for _, variable := range launch.Member.Env {
		name, value, _ := strings.Cut(variable, "=")
		values["member."+name] = value
		// An answer may quote the request, and readers see it. A short value may be there by chance.
		if len(value) >= shortestQuoted {
			secrets = append(secrets, value)
		}
	}
	secrets = slices.Concat(secrets, launch.Place.Credentials(), launch.Member.Secrets())
	for _, name := range job.Placeholders(strings.Join(launch.Place.Templates(), "\n")) {
		if variable, ok := strings.CutPrefix(name, "env."); ok {
			if values[name] = strings.TrimSpace(os.Getenv(variable)); values[name] == "" {
				return nil, nil, refusal.Invalid("webhook_url", "the webhook needs {{%s}}, but %s is not set where bisectd runs; export it there", name, variable)
			}
			secrets = append(secrets, values[name])
		}
		if variable, ok := strings.CutPrefix(name, "member."); ok && values[name] == "" {
			return nil, nil, refusal.Invalid("pool", "the webhook needs {{%s}}; give the job a pool, and each member %s in its env", name, variable)
		}
	}
	return values, secrets, nil
}

// escapeURL suits a path, a password, a query and a form alike.
func escapeURL(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }

func escapeJSON(value string) string {
	quoted, _ := json.Marshal(value) // Text cannot fail.
	return string(quoted[1 : len(quoted)-1])
}

func mask(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.NewReplacer(secret, job.Masked, escapeURL(secret), job.Masked, escapeJSON(secret), job.Masked).Replace(text)
	}
	return text
}
