package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"bisectd/internal/refusal"
)

// maxHooks is the most hooks that a job may have.
const maxHooks = 20

// notifySecretVariable holds the default signing key. It is not the webhook runner's
// secret, or a receiver could pose as a CI job, and a CI job could sign news.
const notifySecretVariable = "BISECTD_NOTIFY_SECRET"

// Audience says whom a server tells of a job's news.
type Audience struct {
	Notify []Hook `json:"notify,omitempty" doc:"Where a server sends a message when a bisection or comparison ends or is stuck, a series is stuck, or a regression is confirmed"`
}

// Hook is an address that gets messages.
type Hook struct {
	URL    string     `json:"url" doc:"Where to post, or $NAME for a variable of the server that holds the address; it is shown masked"`
	Format HookFormat `json:"format,omitempty" enum:"webhook,slack" doc:"By default slack for hooks.slack.com, and otherwise webhook"`
	Secret string     `json:"secret,omitempty" doc:"Name of the server's variable that holds the signing key; by default BISECTD_NOTIFY_SECRET"`
	Events []Event    `json:"events,omitempty" enum:"ended,stuck,regression" doc:"By default all"`
}

// HookFormat says what a hook's messages look like.
type HookFormat string

// The formats.
const (
	FormatWebhook HookFormat = "webhook"
	FormatSlack   HookFormat = "slack"
)

// Event is a kind of news.
type Event string

// The events.
const (
	EventEnded      Event = "ended"
	EventStuck      Event = "stuck"
	EventRegression Event = "regression"
)

// UnmarshalJSON reads a hook's keys, or its URL alone.
func (h *Hook) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &h.URL) == nil {
		return nil
	}
	type keys Hook
	return decodeStrictly(data, (*keys)(h))
}

// Wants says that the hook gets an event.
func (h Hook) Wants(event Event) bool { return len(h.Events) == 0 || slices.Contains(h.Events, event) }

// Address returns where to post. Its error does not show the address, which is a secret.
func (h Hook) Address(getenv func(string) string) (*url.URL, error) {
	text, source := h.URL, "a url in notify"
	if name, indirect := strings.CutPrefix(h.URL, "$"); indirect {
		if text, source = getenv(name), "the value of "+name; text == "" {
			return nil, unsetForHook(name)
		}
	}
	address, err := url.Parse(strings.TrimSpace(text))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
		return nil, refusal.Invalid("notify", "%s is not an address; give one that starts with https://, or $NAME for a variable of the server", source)
	}
	return address, nil
}

// Key returns what the hook's messages are signed with, if anything.
func (h Hook) Key(getenv func(string) string) (string, error) {
	key := strings.TrimSpace(getenv(cmp.Or(h.Secret, notifySecretVariable)))
	if key == "" && h.Secret != "" {
		return "", unsetForHook(h.Secret)
	}
	return key, nil
}

func unsetForHook(name string) error {
	return refusal.Invalid("notify", "notify names the variable %s, which is not set where the server runs; export it there", name)
}

// Shown returns the hook's URL without its secret part, and with a mark that tells it from others on its host.
func (h Hook) Shown() string {
	address, err := url.Parse(strings.TrimSpace(h.URL))
	if err != nil || address.Host == "" {
		return h.URL // It names a variable.
	}
	return fmt.Sprintf("%s://%s/%s%.6s", address.Scheme, address.Host, Masked, Digest([]byte(h.URL)))
}

// CheckHooks refuses a hook that names a variable which is not set.
func (a Audience) CheckHooks(getenv func(string) string) error {
	for _, hook := range a.Notify {
		_, noAddress := hook.Address(getenv)
		_, noKey := hook.Key(getenv)
		if err := cmp.Or(noAddress, noKey); err != nil {
			return err
		}
	}
	return nil
}

func (a Audience) validate() error {
	if len(a.Notify) > maxHooks {
		return refusal.TooLarge("notify", "notify has %d hooks; at most %d are allowed", len(a.Notify), maxHooks)
	}
	for _, hook := range a.Notify {
		if err := hook.validate(); err != nil {
			return err
		}
	}
	return nil
}

func (h Hook) validate() (err error) {
	name, indirect := strings.CutPrefix(h.URL, "$")
	switch {
	case indirect && !validVariable.MatchString(name):
		err = refusal.Invalid("notify", "a url in notify that starts with $ must be a variable's name alone, as in $SLACK_HOOK")
	case h.Secret != "" && !validVariable.MatchString(h.Secret):
		err = refusal.Invalid("notify", "a secret in notify must be the name of a variable that holds the key, not the key")
	case !indirect:
		_, err = h.Address(nil)
	}
	for _, event := range h.Events {
		err = cmp.Or(err, oneOf("notify", event, EventEnded, EventStuck, EventRegression))
	}
	return cmp.Or(err, oneOf("notify", cmp.Or(h.Format, FormatWebhook), FormatWebhook, FormatSlack))
}

func (a Audience) redacted() Audience {
	a.Notify = slices.Clone(a.Notify)
	for i, hook := range a.Notify {
		a.Notify[i].URL = hook.Shown()
	}
	return a
}
