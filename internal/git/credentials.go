package git

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
)

// Source is a repository, and what opens it beyond the user's own git set-up.
type Source struct {
	// Location is what Locate returned.
	Location string
	// Token is sent as the password to the repository's host, and to no other.
	Token string
	// DeployKey is a private SSH key, or the path of one.
	DeployKey string
	// Dependency is the location of the repository that trees may have at DependencyFolder.
	Dependency string
	// Sparse is the part of it that checkouts and archives hold.
	Sparse Sparse
}

var (
	// urlCredentials finds user information in the URLs of a text.
	urlCredentials = regexp.MustCompile(`(?i)(https?://)[^/\s]*@`)
	// urlParts splits a URL into its scheme, user information and the rest. It
	// accepts passwords that net/url rejects for want of escaping.
	urlParts = regexp.MustCompile(`(?s)^([a-zA-Z][a-zA-Z0-9+.-]*://)([^/]*)@(.*)$`)
)

// shortestToken tells a token in the place of a user's name from a name.
const shortestToken = 20

// login is the user information of a URL, as it was typed.
type login struct {
	user, password string
	secretUser     bool
}

// splitLogin returns a URL without its secrets, and its login.
func splitLogin(location string) (string, login) {
	parts := urlParts.FindStringSubmatch(location)
	if parts == nil {
		return location, login{}
	}
	var l login
	l.user, l.password, _ = strings.Cut(parts[2], ":")
	l.secretUser = strings.HasPrefix(strings.ToLower(parts[1]), "http") && len(l.user) >= shortestToken &&
		(l.password == "" || l.password == "x-oauth-basic")
	if l.secretUser || l.user == "" {
		return parts[1] + parts[3], l
	}
	return parts[1] + l.user + "@" + parts[3], l
}

// Redact returns a URL without its password or token. It still names the repository.
func Redact(url string) string {
	redacted, _ := splitLogin(url)
	return redacted
}

// Secrets returns what Redact removes, both as it was typed and unescaped.
func Secrets(url string) []string {
	_, l := splitLogin(url)
	secret := l.password
	if l.secretUser {
		secret = l.user
	}
	if secret == "" {
		return nil
	}
	return slices.Compact([]string{secret, unescape(secret)})
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// credentialHelper answers git from the environment.
const credentialHelper = `!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$BISECTD_GIT_USER" "$BISECTD_GIT_PASSWORD"; }; f`

// offerPassword lets c log in to the host of remote, which may hold a password itself.
func (s Source) offerPassword(c *command, remote string) {
	redacted, l := splitLogin(remote)
	target, err := url.Parse(redacted)
	secrets := Secrets(remote)
	token := strings.TrimSpace(s.Token)
	if token != "" {
		secrets = append(secrets, token)
	}
	if err != nil || !strings.HasPrefix(target.Scheme, "http") || len(secrets) == 0 {
		return
	}
	key := "credential." + target.Scheme + "://" + target.Host + ".helper"
	// The empty helper drops the user's, which would store the password.
	c.settings = append(c.settings, setting{key, ""}, setting{key, credentialHelper})
	c.env = append(c.env, "BISECTD_GIT_USER="+cmp.Or(unescape(l.user), "x-access-token"),
		"BISECTD_GIT_PASSWORD="+cmp.Or(token, unescape(l.password)))
	c.secrets = append(c.secrets, secrets...)
}

// offerKey lets c use the deploy key, which lies below dir until remove is called.
func (s Source) offerKey(c *command, dir string) (remove func(), err error) {
	path, remove := s.DeployKey, func() {}
	if path == "" {
		return remove, nil
	}
	if strings.Contains(s.DeployKey, "PRIVATE KEY") {
		file, err := os.CreateTemp(dir, "key")
		if err != nil {
			return nil, err
		}
		path, remove = file.Name(), func() { _ = os.Remove(file.Name()) }
		// ssh rejects a key with CRLF, or without its last line end.
		_, err = file.WriteString(strings.TrimSpace(strings.ReplaceAll(s.DeployKey, "\r", "")) + "\n")
		if err := errors.Join(err, file.Close()); err != nil {
			remove()
			return nil, err
		}
	}
	c.env = append(c.env, "BISECTD_GIT_KEY="+path, "GIT_SSH_COMMAND="+cmp.Or(os.Getenv("GIT_SSH_COMMAND"), "ssh")+
		` -i "$BISECTD_GIT_KEY" -o IdentitiesOnly=yes -o BatchMode=yes -o StrictHostKeyChecking=accept-new`)
	return remove, nil
}
