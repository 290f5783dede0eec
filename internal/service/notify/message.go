package notify

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/plain"
	"bisectd/internal/record"
)

// longestText is within what Slack and its likes show of a message.
const longestText = 1500

func (s Sender) compose(ctx context.Context, n record.Notification, address *url.URL) ([]byte, error) {
	news := n.News
	message := api.Message{ID: n.Name, Event: news.Event, At: n.CreatedAt, Job: news.Job, Text: news.Text, URL: s.PublicURL + news.Path, Regression: news.Regression}
	if news.Inquiry != 0 {
		result, err := s.Result(ctx, news.Inquiry)
		if err != nil {
			return nil, err
		}
		if result.Bisection != nil {
			result.Bisection.Stages = result.Bisection.Stages[:0]
		}
		message.Result, message.Text, message.URL = result, headline(news, result.Inquiry()), api.Link(s.PublicURL, news.Inquiry)
	}
	message.Text = ansi.Truncate(plain.Line(message.Text), longestText, "…")
	if n.Hook.Format == job.FormatSlack || n.Hook.Format == "" && address.Hostname() == "hooks.slack.com" {
		return json.Marshal(slackMessage(message))
	}
	return json.Marshal(message)
}

func headline(news record.News, inquiry api.Inquiry) string {
	subject := fmt.Sprintf("%s%s %d of %s", strings.ToUpper(inquiry.Kind[:1]), inquiry.Kind[1:], inquiry.ID, cmp.Or(news.Job, inquiry.Repo))
	if news.Event == job.EventStuck {
		return subject + " is stuck, and keeps trying: " + news.Text
	}
	return subject + " has ended. " + inquiry.Answer
}

// slack is the least that Slack, Mattermost and their likes take.
type slack struct {
	Text string `json:"text"`
	// Markup is off, so a commit's subject shows as it was written.
	Markup bool `json:"mrkdwn"`
	Unfurl bool `json:"unfurl_links"`
}

// slackText keeps text from becoming a link or a mention.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

func slackMessage(message api.Message) slack {
	return slack{Text: slackText.Replace(message.Text) + "\n" + message.URL}
}

// headers follows the Standard Webhooks convention, so that its libraries verify a message.
func headers(id string, now time.Time, body []byte, key string) http.Header {
	timestamp := strconv.FormatInt(now.Unix(), 10)
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"bisectd"}, "Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}}
	if key == "" {
		return header
	}
	secret := []byte(key)
	if encoded, ok := strings.CutPrefix(key, "whsec_"); ok {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			secret = decoded
		}
	}
	mac := hmac.New(sha256.New, secret)
	fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return header
}
