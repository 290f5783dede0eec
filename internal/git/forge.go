package git

import (
	"context"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"bisectd/internal/plain"
)

var scpLike = regexp.MustCompile(`^(?:[^@/]+@)?([\w.-]+):/?([^/:].*)$`)

// Forge returns the web address of the repository at a remote URL, without any
// login, or "" where it has none.
func Forge(remoteURL string) string {
	remoteURL = Redact(remoteURL)
	if parts := scpLike.FindStringSubmatch(remoteURL); parts != nil && !strings.Contains(remoteURL, "://") {
		remoteURL = "ssh://" + parts[1] + "/" + parts[2]
	}
	remote, err := url.Parse(remoteURL)
	if err != nil || remote.Hostname() == "" {
		return ""
	}
	web := url.URL{Scheme: remote.Scheme, Host: remote.Host, Path: strings.TrimSuffix(strings.TrimRight(remote.Path, "/"), ".git")}
	switch remote.Scheme {
	case "http", "https":
	case "ssh", "git", "git+ssh":
		// A name without a dot is an alias of the user's, and no web host.
		if !strings.Contains(remote.Hostname(), ".") {
			return ""
		}
		web.Scheme, web.Host = "https", strings.TrimPrefix(strings.TrimPrefix(remote.Hostname(), "ssh."), "altssh.")
	default:
		return ""
	}
	if web.Path == "" {
		return ""
	}
	return web.String()
}

// Forge returns the web address of the repository or, for a local clone, of
// its remote. It is "" where there is none.
func (m *Mirror) Forge(ctx context.Context) string { return Forge(m.setup(ctx).url) }

// forgePaths are where a kind of forge shows a commit and a pull request.
type forgePaths struct{ commit, pullRequest string }

func pathsOf(forge string) (paths forgePaths) {
	web, err := url.Parse(forge)
	if err != nil || !isWeb(web) {
		return paths
	}
	switch host := web.Hostname(); {
	case strings.Contains(host, "gitlab"):
		return forgePaths{"/-/commit/", "/-/merge_requests/"}
	case strings.HasSuffix(host, ".googlesource.com"):
		return forgePaths{commit: "/+/"}
	case host == "bitbucket.org":
		return forgePaths{"/commits/", "/pull-requests/"}
	case host == "codeberg.org", strings.Contains(host, "gitea"), strings.Contains(host, "forgejo"):
		return forgePaths{"/commit/", "/pulls/"}
	}
	return forgePaths{"/commit/", "/pull/"}
}

func isWeb(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && u.User == nil
}

// CommitURL returns the page of a commit, or "" without a forge.
func CommitURL(forge, hash string) string {
	if path := pathsOf(forge).commit; path != "" && hash != "" && plain.IsHash(hash) {
		return forge + path + url.PathEscape(hash)
	}
	return ""
}

// PullRequestURL returns the page of a pull request, or "" without a forge.
func PullRequestURL(forge string, n int) string {
	if path := pathsOf(forge).pullRequest; path != "" && n > 0 {
		return forge + path + strconv.Itoa(n)
	}
	return ""
}

var (
	mergeSubject  = regexp.MustCompile(`^Merge pull request #(\d{1,9})\b`)
	squashSubject = regexp.MustCompile(`\((?:pull request )?#(\d{1,9})\)(?: from \S+ into \S+)?$`)
	gitLabTrailer = regexp.MustCompile(`(?m)^See merge request [\w./-]*!(\d{1,9})\s*$`)
	// linkTrailer matches the trailers of Gerrit and of newer GitLab.
	linkTrailer = regexp.MustCompile(`(?m)^(?:Reviewed-on:|See merge request) (https?://[\w.:/+%#~-]+/(\d{1,9}))/?\s*$`)
)

// pullRequest finds the pull request that brought a commit, and its page.
func pullRequest(subject, message, forge string) (int, string) {
	// The guards spare the expressions on a long range.
	if strings.Contains(subject, "#") {
		for _, pattern := range []*regexp.Regexp{mergeSubject, squashSubject} {
			if found := pattern.FindStringSubmatch(subject); found != nil {
				n, _ := strconv.Atoi(found[1])
				return n, PullRequestURL(forge, n)
			}
		}
	}
	if !strings.Contains(message, "Reviewed-on: ") && !strings.Contains(message, "See merge request ") {
		return 0, ""
	}
	// A cherry-pick keeps the trailers of its original above its own.
	if all := linkTrailer.FindAllStringSubmatch(message, -1); all != nil {
		n, _ := strconv.Atoi(all[len(all)-1][2])
		return n, strings.Clone(all[len(all)-1][1])
	}
	if all := gitLabTrailer.FindAllStringSubmatch(message, -1); all != nil {
		number := all[len(all)-1][1]
		n, _ := strconv.Atoi(number)
		if forge == "" {
			return n, ""
		}
		return n, forge + "/-/merge_requests/" + number
	}
	return 0, ""
}
