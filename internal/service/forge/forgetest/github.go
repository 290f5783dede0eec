package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func invalidOnGitHub(w http.ResponseWriter, why string) {
	answer(w, http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": why}}})
}

func gitHubBody(w http.ResponseWriter, r *http.Request) (string, bool) {
	body := fields(r)["body"]
	if body == "" || tooLong(body, 65536) {
		invalidOnGitHub(w, "Body is too long (maximum is 65536 characters), or blank")
		return "", false
	}
	return body, true
}

func gitHubPull(p PullRequest) object {
	return object{
		"number": p.Number, "state": map[bool]string{true: "closed", false: "open"}[p.Merged], "merged_at": p.mergedAt(), "user": object{"id": 7, "login": p.Author},
		"head": object{"sha": p.Commits[len(p.Commits)-1]}, "base": object{"repo": object{"full_name": project}},
	}
}

func (f *Forge) gitHubRoutes(mux *http.ServeMux) {
	const repo, usualPage = " /api/v3/repos/" + project, 30
	comment := func(c Comment) object {
		return object{"id": c.ID, "body": c.Body, "user": object{"id": c.Author}, "html_url": fmt.Sprintf("%s/pull/%s#issuecomment-%d", f.Page, c.Thread, c.ID)}
	}
	ofCommit := func(serve func(w http.ResponseWriter, r *http.Request, commit string)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if commit := r.PathValue("sha"); f.hasCommit(commit) {
				serve(w, r, commit)
			} else {
				refuse(w, http.StatusUnprocessableEntity, "No commit found for SHA: "+commit)
			}
		}
	}
	// The token is an app's, as in Actions.
	mux.HandleFunc("GET /api/v3/user", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusForbidden, "Resource not accessible by integration")
	})
	mux.HandleFunc("POST /api/graphql", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, object{"data": object{"viewer": object{"databaseId": Self}}})
	})
	mux.HandleFunc("GET"+repo+"/pulls", func(w http.ResponseWriter, r *http.Request) {
		page(w, r, usualPage, f.state.PullRequests, func(p PullRequest) bool { return !p.Merged }, gitHubPull)
	})
	mux.HandleFunc("GET"+repo+"/pulls/{thread}", f.inThread(func(w http.ResponseWriter, _ *http.Request, number string) {
		found, _ := f.pullRequest(number)
		answer(w, http.StatusOK, gitHubPull(found))
	}))
	mux.HandleFunc("GET"+repo+"/commits/{sha}", ofCommit(func(w http.ResponseWriter, _ *http.Request, commit string) {
		var author any
		if login := f.state.Authors[commit]; login != "" {
			author = object{"login": login}
		}
		answer(w, http.StatusOK, object{"sha": commit, "author": author})
	}))
	mux.HandleFunc("GET"+repo+"/commits/{sha}/pulls", ofCommit(func(w http.ResponseWriter, r *http.Request, commit string) {
		page(w, r, usualPage, f.state.PullRequests, func(p PullRequest) bool { return slices.Contains(p.Commits, commit) && (p.Merged || !p.FromFork) }, gitHubPull)
	}))
	for _, comments := range []string{"/issues/{thread}/comments", "/commits/{thread}/comments"} {
		mux.HandleFunc("GET"+repo+comments, f.inThread(func(w http.ResponseWriter, r *http.Request, thread string) {
			page(w, r, usualPage, f.state.Comments, func(c Comment) bool { return c.Thread == thread }, comment)
		}))
		mux.HandleFunc("POST"+repo+comments, f.inThread(func(w http.ResponseWriter, r *http.Request, thread string) {
			if body, ok := gitHubBody(w, r); ok {
				answer(w, http.StatusCreated, comment(f.addComment(thread, body)))
			}
		}))
	}
	for _, one := range []string{"/issues/comments/{id}", "/comments/{id}"} {
		mux.HandleFunc("PATCH"+repo+one, f.changeComment(gitHubBody))
		mux.HandleFunc("DELETE"+repo+one, f.changeComment(nil))
	}
	mux.HandleFunc("POST"+repo+"/statuses/{sha}", ofCommit(func(w http.ResponseWriter, r *http.Request, commit string) {
		switch given := fields(r); {
		case !among(given["state"], "error failure pending success"):
			invalidOnGitHub(w, "state is not included in the list")
		case tooLong(given["description"], 140):
			invalidOnGitHub(w, "description is too long (maximum is 140 characters)")
		case strings.ContainsFunc(given["description"], func(r rune) bool { return r > 0xFFFF }):
			invalidOnGitHub(w, "description doesn't accept 4-byte Unicode")
		default:
			f.state.Statuses = append(f.state.Statuses, Status{commit, given["context"], given["state"], given["description"], given["target_url"]})
			answer(w, http.StatusCreated, object{"state": given["state"]})
		}
	}))
}
