package job

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/refusal"
)

// Webhook holds the keys of the webhook runner.
type Webhook struct {
	WebhookURL    string   `json:"webhook_url,omitempty" flag:"URL" doc:"Webhook: where to POST, to start a CI job that runs bisectd exec"`
	WebhookHeader []string `json:"webhook_header,omitempty" flag:"'NAME: VALUE'" doc:"Webhook: header of that request; {{env.NAME}} takes a token from bisectd's environment"`
	WebhookBody   string   `json:"webhook_body,omitempty" flag:"TEXT" doc:"Webhook: JSON or a form that holds {{ticket}}; by default JSON with the ticket, run, commit and member"`
	WebhookSecret string   `json:"webhook_secret,omitempty" flag:"NAME" doc:"Webhook: variable that holds the secret which the CI job must present; by default BISECTD_WEBHOOK_SECRET"`
}

// WebhookSecretVariable is where `bisectd exec` finds the secret, and by default where bisectd does.
const WebhookSecretVariable = "BISECTD_WEBHOOK_SECRET"

// SecretVariable names the variable that holds the secret which a CI job must present.
func (w Webhook) SecretVariable() string { return cmp.Or(w.WebhookSecret, WebhookSecretVariable) }

// Templates returns the texts that may hold placeholders.
func (w Webhook) Templates() []string {
	return slices.Concat([]string{w.WebhookURL, w.WebhookBody}, w.WebhookHeader)
}

var (
	webhookPlaceholder = regexp.MustCompile(`^(ticket|url|run|member|(env|member)\.[A-Za-z_][A-Za-z0-9_]*)$`)
	validHeader        = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+:[^\r\n]*$")
)

func (w Webhook) validate() error {
	const choices = "{{ticket}}, {{url}}, {{run}}, {{commit}}, {{member}}, {{member.NAME}} or {{env.NAME}}"
	// A placeholder may be the host, but not the scheme.
	target, err := url.Parse(Fill(w.WebhookURL, func(string) string { return "0" }))
	switch {
	case w.WebhookURL == "":
		return refusal.Invalid("webhook_url", "webhook_url is missing; give the URL that starts a CI job")
	case err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https":
		return refusal.Invalid("webhook_url", "webhook_url %q is not a URL; write one that starts with https://", maskRequest(w.WebhookURL))
	case !validVariable.MatchString(w.SecretVariable()):
		return refusal.Invalid("webhook_secret", "webhook_secret must be the name of a variable that holds the secret, not the secret")
	}
	for _, header := range w.WebhookHeader {
		if !validHeader.MatchString(header) {
			return refusal.Invalid("webhook_header", "a webhook_header is not one line with a name and a value; write one such as 'Authorization: Bearer {{env.CI_TOKEN}}'")
		}
	}
	err = cmp.Or(
		validPlaceholders("webhook_url", w.WebhookURL, webhookPlaceholder, choices),
		validPlaceholders("webhook_body", w.WebhookBody, webhookPlaceholder, choices),
		validPlaceholders("webhook_header", strings.Join(w.WebhookHeader, "\n"), webhookPlaceholder, choices),
	)
	if err == nil && w.WebhookBody != "" && !slices.Contains(Placeholders(strings.Join(w.Templates(), "\n")), "ticket") {
		return refusal.Invalid("webhook_body", "the request would not carry the ticket; put {{ticket}} into webhook_body or webhook_url")
	}
	return err
}

const fieldValue = `\]?(?:=([^&\s"]+)|"\s*:\s*"([^"]+)")`

var (
	// secretField matches a field that may hold a secret, in a query, a form or JSON.
	secretField = regexp.MustCompile(`(?i)(?:token|secret|password|key|sig|signature)` + fieldValue)
	// anyField matches the name of a field too.
	anyField = regexp.MustCompile(`([\w-]+)` + fieldValue)
	// plainHeader matches the headers that hold no credentials.
	plainHeader = regexp.MustCompile(`(?i)^(accept|content-type|user-agent|[a-z-]*-version):`)
	authScheme  = regexp.MustCompile(`(?i)^(bearer|basic|token)\s+`)
)

// literal leaves out what only names a value.
func literal(values ...string) []string {
	return slices.DeleteFunc(values, func(value string) bool {
		return strings.Trim(placeholder.ReplaceAllString(value, ""), ": ") == ""
	})
}

func requestSecrets(text string) []string {
	var secrets []string
	for _, match := range slices.Concat(secretField.FindAllStringSubmatch(text, -1), urlPassword.FindAllStringSubmatch(text, -1)) {
		secrets = append(secrets, match[1:]...)
	}
	return literal(secrets...)
}

func headerSecrets(header string) []string {
	if plainHeader.MatchString(header) {
		return nil
	}
	_, value, _ := strings.Cut(header, ":")
	return literal(authScheme.ReplaceAllString(strings.TrimSpace(value), ""))
}

func maskRequest(text string) string {
	for _, expression := range []*regexp.Regexp{secretField, urlPassword} {
		text = expression.ReplaceAllStringFunc(text, func(field string) string { return maskLast(field, requestSecrets(field)) })
	}
	return text
}

func maskHeader(header string) string { return maskLast(header, headerSecrets(header)) }

// maskLast masks the value at the end of a field, whose name may well hold the same letters.
func maskLast(field string, secrets []string) string {
	if len(secrets) == 0 {
		return field
	}
	at := strings.LastIndex(field, secrets[0])
	return field[:at] + Masked + field[at+len(secrets[0]):]
}

// Credentials returns those that are written into the keys themselves.
func (w Webhook) Credentials() []string {
	secrets := slices.Concat(requestSecrets(w.WebhookURL), requestSecrets(w.WebhookBody))
	for _, header := range w.WebhookHeader {
		secrets = append(secrets, headerSecrets(header)...)
	}
	return secrets
}

// withoutCredentials returns the request as a condition. It keeps much that
// redacted hides: a changed key that is kept costs only the reuse of runs, while
// a parameter that is left out pools runs which differ.
func (w Webhook) withoutCredentials() Webhook {
	isCredential := func(name string) bool {
		return secretName.MatchString(strings.ReplaceAll(name, "-", "_")) || strings.EqualFold(name, "Authorization")
	}
	strip := func(text string) string {
		return anyField.ReplaceAllStringFunc(urlPassword.ReplaceAllString(text, "://"), func(field string) string {
			if name := anyField.FindStringSubmatch(field)[1]; isCredential(name) {
				return name
			}
			return field
		})
	}
	headers := slices.DeleteFunc(slices.Sorted(slices.Values(w.WebhookHeader)), func(header string) bool {
		name, _, _ := strings.Cut(header, ":")
		return isCredential(name)
	})
	return Webhook{WebhookURL: strip(w.WebhookURL), WebhookHeader: headers, WebhookBody: strip(w.WebhookBody)}
}

func (w Webhook) redacted() Webhook {
	w.WebhookURL, w.WebhookBody, w.WebhookHeader = maskRequest(w.WebhookURL), maskRequest(w.WebhookBody), maskEach(w.WebhookHeader, maskHeader)
	return w
}
