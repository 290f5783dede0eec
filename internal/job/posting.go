package job

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"bisectd/internal/git"
	"bisectd/internal/refusal"
)

// Posting says whether, and where, answers are posted on the repository's forge.
type Posting struct {
	PostToken string    `json:"post_token,omitempty" flag:"NAME" doc:"Post the answer on the pull request or commit, with the GitHub or GitLab token in this variable; runs never see it"`
	Forge     ForgeKind `json:"forge,omitempty" flag:"github|gitlab" doc:"The kind of forge to post to; by default what its host's name says"`
	ForgeURL  string    `json:"forge_url,omitempty" flag:"URL" doc:"The repository's web page; by default that of repo, or of its remote"`
	ForgeRoot string    `json:"forge_root,omitempty" flag:"PATH" doc:"The path under which a GitLab is installed, such as /gitlab"`
}

// ForgeKind names the API that a forge speaks.
type ForgeKind string

// The kinds of forge.
const (
	GitHub ForgeKind = "github"
	GitLab ForgeKind = "gitlab"
)

// Destination is a repository on a forge.
type Destination struct {
	Kind ForgeKind
	// Site is the forge's own address, and Path the repository's below it, with no slash between.
	Site, Path string
}

// PullRequests returns the address of a pull request's page, less its number.
func (d Destination) PullRequests() string {
	return d.Site + "/" + d.Path + map[ForgeKind]string{GitHub: "/pull/", GitLab: "/-/merge_requests/"}[d.Kind]
}

// Project returns the repository's web page, given the one that its remote implies.
func (p Posting) Project(implied string) string { return cmp.Or(git.Forge(p.ForgeURL), implied) }

// Destination returns where to post, given the web page that the repository's remote implies.
func (p Posting) Destination(implied string) (Destination, error) {
	page, err := url.Parse(p.Project(implied))
	if err != nil || page.Host == "" {
		return Destination{}, refusal.Invalid("forge_url", "post_token is set, and the repository has no remote on a forge; give its web page as forge_url")
	}
	kind, host := p.Forge, strings.ToLower(page.Hostname())
	switch labels := strings.Split(host, "."); {
	case kind != "":
	case labels[0] == "gitlab":
		kind = GitLab
	case labels[0] == "github" || strings.HasSuffix(host, ".ghe.com"):
		kind = GitHub
	default:
		return Destination{}, refusal.Invalid("forge", "post_token is set, and the name %s does not say which forge it is; give github or gitlab as forge", host)
	}
	root := strings.TrimSuffix("/"+strings.Trim(p.ForgeRoot, "/"), "/")
	path, below := strings.CutPrefix(page.Path, root+"/")
	if parts := strings.Split(path, "/"); !below || len(parts) < 2 || kind == GitHub && len(parts) > 2 || slices.Contains(parts, "-") {
		return Destination{}, refusal.Invalid("forge_url", "%s is no repository's page; give as forge_url one such as %s://%s%s/OWNER/NAME", page, page.Scheme, page.Host, root)
	}
	return Destination{Kind: kind, Site: page.Scheme + "://" + strings.ToLower(page.Host) + root, Path: path}, nil
}

// Token returns the token to post with.
func (p Posting) Token(getenv func(string) string) (string, error) {
	token := strings.TrimSpace(getenv(p.PostToken))
	if token == "" {
		return "", refusal.Invalid("post_token", "post_token names %s, which is not set where bisectd runs; export it there, or post nothing with --post-token ''", p.PostToken)
	}
	return token, nil
}

// CheckPosting refuses a job that is to post, and could not.
func (p Posting) CheckPosting(implied string, getenv func(string) string) error {
	if p.PostToken == "" {
		return nil
	}
	_, nowhere := p.Destination(implied)
	_, noToken := p.Token(getenv)
	return cmp.Or(nowhere, noToken)
}

// tokenVariable admits no small letter, so that a token given by mistake is neither stored nor shown.
var tokenVariable = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

func (p Posting) validate(w Work) error {
	passed := func(variable string) bool { return strings.HasPrefix(variable+"=", p.PostToken+"=") }
	switch page, err := url.Parse(p.ForgeURL); {
	case p.PostToken != "" && !tokenVariable.MatchString(p.PostToken):
		return refusal.Invalid("post_token", "post_token must be the name of a variable that holds the token, in capitals, as in GITHUB_TOKEN; not the token")
	case p.PostToken != "" && slices.ContainsFunc(slices.Concat(w.Env, w.Secret), passed):
		return refusal.Invalid("post_token", "%s is the post_token, which runs must not see, and is also in env or secret; use two variables", p.PostToken)
	case p.ForgeURL != "" && (err != nil || page.Scheme != "https" && page.Scheme != "http" || page.User != nil || git.Forge(p.ForgeURL) == ""):
		return refusal.Invalid("forge_url", "forge_url must be the repository's web page, without a login, as in https://git.example.com/team/app")
	}
	return oneOf("forge", cmp.Or(p.Forge, GitHub), GitHub, GitLab)
}
