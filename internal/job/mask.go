package job

import (
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/git"
)

// Masked stands in for a secret.
const Masked = "***"

// secretName matches the variables whose values are masked even when a job
// gives them as env and not as secret.
var secretName = regexp.MustCompile(`(?i)(^|_)(token|secret|[a-z]*password|passwd|passphrase|credentials?|(api|access|private)_?key)$`)

// urlPassword matches the password of a URL.
var urlPassword = regexp.MustCompile(`://[^/:@\s]*:([^/\s]+)@`)

// secretIn returns the secret part of NAME=VALUE, if it has one.
func secretIn(variable string) string {
	name, value, _ := strings.Cut(variable, "=")
	if secretName.MatchString(name) {
		return value
	}
	if match := urlPassword.FindStringSubmatch(value); match != nil {
		return match[1]
	}
	return ""
}

// hideValue masks all of a variable's value.
func hideValue(variable string) string {
	name, _, _ := strings.Cut(variable, "=")
	return name + "=" + Masked
}

func maskVariable(variable string) string {
	name, value, _ := strings.Cut(variable, "=")
	if secret := secretIn(variable); secret != "" {
		return name + "=" + strings.ReplaceAll(value, secret, Masked)
	}
	return variable
}

func secretsIn(variables []string) []string {
	var secrets []string
	for _, variable := range variables {
		if secret := secretIn(variable); secret != "" {
			secrets = append(secrets, secret)
		}
		secrets = append(secrets, likelySecretsIn(variable)...)
	}
	return secrets
}

var (
	// likelyName matches further variables whose values logs mask.
	likelyName = regexp.MustCompile(`(?i)(^|_)([a-z]*(token|secret|passw(or)?d)|(db|pg|sql|ssh|admin|user|root|key|store)?pass|passcode|passphrase|pw|creds?|credentials?|pat|auth|` +
		`(api|app|access|private|secret|signing|encryption|license|master|ssh|deploy)_?key)(_?[0-9]+|_(b64|base64|base))?$|_pwd$`)
	// likelyField matches the password in a connection string or a query.
	likelyField = regexp.MustCompile(`(?i)(?:^|[^a-z])(?:[a-z]*password|passwd|pass|pwd|secret|token|api_?key)\s*=\s*(?:'([^']+)'|"([^"]+)"|([^\s;&'"]+))`)
	// switchLike matches values such as that of MULTI_PASS=2, whose masking would spoil a run's numbers.
	switchLike = regexp.MustCompile(`(?i)^(.{0,3}|[0-9.]{4,5}|true|false|none|auto)$`)
)

// likelySecretsIn returns what logs mask beyond secretIn. The two are apart because
// what secretIn finds is left out of a run's conditions, whose hash may never change.
func likelySecretsIn(variable string) []string {
	name, value, _ := strings.Cut(variable, "=")
	var secrets []string
	if likelyName.MatchString(name) {
		secrets = append(secrets, value)
	}
	for _, match := range slices.Concat(likelyField.FindAllStringSubmatch(value, -1), urlPassword.FindAllStringSubmatch(value, -1)) {
		secrets = append(secrets, match[1:]...)
	}
	return slices.DeleteFunc(secrets, switchLike.MatchString)
}

func maskEach(texts []string, mask func(string) string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = mask(text)
	}
	return texts
}

// Secrets returns the text in the spec itself that logs must not show.
func (s Spec) Secrets() []string {
	given, _ := s.PodTemplate.variables()
	return slices.Concat(git.Secrets(s.Repo), secretsIn(s.Env), secretsIn(given), s.settingSecrets(), s.dependencySecrets())
}

// Redacted returns the spec as it may be shown: without secrets or files.
func (s Spec) Redacted() Spec {
	s.Repo, s.Files, s.Env, s.Place = git.Redact(s.Repo), nil, maskEach(s.Env, maskVariable), s.Place.redacted()
	if strings.Contains(s.DeployKey, "PRIVATE KEY") {
		s.DeployKey = Masked
	}
	s.Audience, s.Causes = s.Audience.redacted(), s.redactedSettings().WithoutLogins()
	return s
}

// WithoutValues returns the spec with the value of every variable masked.
func (s Spec) WithoutValues() Spec {
	s.Env = maskEach(s.Env, hideValue)
	s.PodTemplate = s.PodTemplate.withVariables(func(variables []string) []string { return maskEach(variables, hideValue) })
	return s
}

// WithoutValues returns the member with the value of every variable masked.
func (m Member) WithoutValues() Member {
	m.Env = maskEach(m.Env, hideValue)
	return m
}
