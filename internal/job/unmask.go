package job

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/git"
	"bisectd/internal/refusal"
)

// Unmasked returns the spec with what was hidden of an earlier one put back, so that a job
// can be read, edited and saved. It refuses an edit that would lose a secret, or send it to another host.
func (s Spec) Unmasked(earlier Spec) (Spec, error) {
	var ofRepo, ofEnv, ofPod, ofWebhook, ofNotify, ofKey, ofSettings error
	s.Repo, ofRepo = s.unmaskRepo(earlier.Repo)
	s.Env, ofEnv = unmaskVariables("env", s.Env, earlier.Env)
	s.Causes, ofSettings = s.unmaskedSettings(earlier)
	s.Causes = s.withLoginsOf(earlier.Causes)
	known, _ := earlier.PodTemplate.variables()
	s.PodTemplate = s.PodTemplate.withVariables(func(variables []string) []string {
		variables, ofPod = unmaskVariables("pod_template", variables, known)
		return variables
	})
	s.Webhook, ofWebhook = s.unmaskedWebhook(earlier.Webhook)
	s.Audience, ofNotify = s.unmaskedHooks(earlier.Audience)
	if s.DeployKey == Masked {
		if s.DeployKey = earlier.DeployKey; s.DeployKey == "" {
			ofKey = unknownSecret("deploy_key", "deploy_key")
		}
	}
	return s, cmp.Or(ofRepo, ofEnv, ofPod, ofWebhook, ofNotify, ofKey, ofSettings)
}

// Unmasked is as for a Spec.
func (m Member) Unmasked(earlier Member) (_ Member, err error) {
	m.Env, err = unmaskVariables("members", m.Env, earlier.Env)
	return m, err
}

func unknownSecret(key, what string) error {
	return refusal.Invalid(key, "%s holds %s, but no saved secret belongs there; write the secret itself in its place", what, Masked)
}

func otherHost(key, what string) error {
	return refusal.Invalid(key, "%s names another host than the one that its hidden secret was saved for; write the secret for the new host in place of %s", what, Masked)
}

// urlHost matches a URL up to its host and port.
var urlHost = regexp.MustCompile(`([a-zA-Z][a-zA-Z0-9+.-]*)://(?:([^/\s]*)@)?([^/?#\s]*)`)

// sameHosts says that the URLs in two texts lead to the same hosts, and that none has lost its TLS.
func sameHosts(text, earlier string) bool {
	return slices.EqualFunc(urlHost.FindAllStringSubmatch(text, -1), urlHost.FindAllStringSubmatch(earlier, -1), func(now, then []string) bool {
		return strings.EqualFold(now[3], then[3]) && !strings.EqualFold(now[1]+"s", then[1])
	})
}

// unmaskVariables gives each masked variable the secret of an earlier one, which only one of them gets.
func unmaskVariables(key string, variables, earlier []string) (_ []string, err error) {
	variables, unused := slices.Clone(variables), slices.Clone(earlier)
	for i, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		if value != Masked && !strings.Contains(secretIn(variable), Masked) && !slices.Contains(maskEach(earlier, maskVariable), variable) {
			continue
		}
		named := func(old string) bool { return strings.HasPrefix(old, name+"=") }
		at := slices.IndexFunc(unused, func(old string) bool { return named(old) && (value == Masked || maskVariable(old) == variable) })
		if at >= 0 {
			variables[i] = unused[at]
			unused = slices.Delete(unused, at, at+1)
			continue
		}
		// It was edited. Only a URL's host can tell whose secret a new name has.
		sources := slices.DeleteFunc(slices.Clone(earlier), func(old string) bool { return !named(old) })
		namesake := len(sources) > 0
		if !namesake && urlPassword.MatchString(value) {
			sources = earlier
		}
		switch restored := restorations(name, value, sources); {
		case len(restored) == 1:
			variables[i] = restored[0]
		case namesake && len(restored) == 0 && urlPassword.MatchString(sources[0]):
			err = cmp.Or(err, otherHost(key, "the variable "+name))
		default:
			err = cmp.Or(err, unknownSecret(key, "the variable "+name))
		}
	}
	return variables, err
}

// restorations returns the different variables that the secrets of earlier ones make of a masked value, on their own hosts.
func restorations(name, value string, earlier []string) (restored []string) {
	for _, old := range earlier {
		secret := secretIn(old)
		if match := urlPassword.FindStringSubmatch(old); match != nil && urlPassword.MatchString(value) {
			secret = match[1]
		}
		variable := name + "=" + strings.ReplaceAll(value, Masked, secret)
		if secret != "" && sameHosts(variable, old) && !slices.Contains(restored, variable) {
			restored = append(restored, variable)
		}
	}
	return restored
}

// unmaskRepo keeps the earlier login where the repository still asks for it: with the
// mask as its password or token, or as it is shown, which is with neither.
func (w Work) unmaskRepo(earlier string) (string, error) {
	now, then := urlHost.FindStringSubmatch(w.Repo), urlHost.FindStringSubmatch(earlier)
	if now == nil || w.Repo == earlier {
		return w.Repo, nil
	}
	user, password, hasPassword := strings.Cut(now[2], ":")
	masked := user == Masked || password == Masked
	switch saved := then != nil && len(git.Secrets(earlier)) > 0; {
	case !saved && masked:
		return w.Repo, unknownSecret("repo", "repo")
	case !saved:
		return w.Repo, nil
	case hasPassword && password == "" && !masked && len(git.Secrets(w.Repo)) == 0:
		return git.Redact(w.Repo), nil
	}
	shownUser := urlHost.FindStringSubmatch(git.Redact(earlier))[2]
	login := then[2]
	switch overHTTP := strings.HasPrefix(strings.ToLower(now[1]), "http"); {
	case !masked && (len(git.Secrets(w.Repo)) > 0 || !overHTTP && now[1] != then[1] || user == "" && shownUser != ""):
		return w.Repo, nil // It has a login of its own, or needs none.
	case !masked && w.RepoToken != "" && w.Repo != git.Redact(earlier):
		return w.Repo, nil
	case !sameHosts(now[0], then[0]):
		return w.Repo, refusal.Invalid("repo", "repo names another host than the one that its hidden password was saved for; write the password for the new host, or to go without one, start it with %s://%s:@", now[1], strings.ReplaceAll(user, Masked, ""))
	case user != Masked && user != shownUser:
		login = user + ":" + git.Secrets(earlier)[0]
	}
	return strings.Replace(w.Repo, now[0], now[1]+"://"+login+"@"+now[3], 1), nil
}

// requestField matches a field or a URL's password that maskRequest hides, from the start of its name.
var requestField = regexp.MustCompile(urlPassword.String() + `|[\w-]*` + secretField.String())

// unmaskedWebhook puts back each secret by itself, since the rest may have been edited. All of them go to the URL's host.
func (w Webhook) unmaskedWebhook(earlier Webhook) (_ Webhook, err error) {
	moved := !sameHosts(urlHost.FindString(w.WebhookURL), urlHost.FindString(earlier.WebhookURL))
	// restorer returns a function that gives a masked part the secret of the first unused earlier part of its name.
	restorer := func(key string, parts []string, secrets func(string) []string) func(string) string {
		parts = slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return len(secrets(part)) == 0 })
		return func(part string) string {
			if !slices.ContainsFunc(secrets(part), func(secret string) bool { return strings.Contains(secret, Masked) }) {
				return part
			}
			at := slices.IndexFunc(parts, func(old string) bool {
				return old == part || strings.EqualFold(leadingName.FindString(old), leadingName.FindString(part))
			})
			switch {
			case at < 0:
				err = cmp.Or(err, unknownSecret(key, key))
			case moved:
				err = cmp.Or(err, otherHost(key, "webhook_url, which gets the secret in "+key+","))
			default:
				if parts[at] != part {
					part = strings.Replace(part, Masked, secrets(parts[at])[0], 1)
				}
				parts = slices.Delete(parts, at, at+1)
			}
			return part
		}
	}
	request := func(key, text, earlier string) string {
		return requestField.ReplaceAllStringFunc(text, restorer(key, requestField.FindAllString(earlier, -1), requestSecrets))
	}
	w.WebhookURL, w.WebhookBody = request("webhook_url", w.WebhookURL, earlier.WebhookURL), request("webhook_body", w.WebhookBody, earlier.WebhookBody)
	w.WebhookHeader = maskEach(w.WebhookHeader, restorer("webhook_header", earlier.WebhookHeader, headerSecrets))
	return w, err
}

// leadingName matches the name of a field or a header, and nothing of a URL's password.
var leadingName = regexp.MustCompile(`^[\w-]*`)

func (a Audience) unmaskedHooks(earlier Audience) (_ Audience, err error) {
	a.Notify = slices.Clone(a.Notify)
	for i, hook := range a.Notify {
		if at := slices.IndexFunc(earlier.Notify, func(old Hook) bool { return old.Shown() == hook.URL }); at >= 0 {
			a.Notify[i].URL = earlier.Notify[at].URL
		} else if strings.Contains(hook.URL, Masked) {
			err = refusal.Invalid("notify", "a url in notify is masked, and no saved hook of this job has it; give the whole address")
		}
	}
	return a, err
}
