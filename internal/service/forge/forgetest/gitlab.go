package forgetest

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
)

// quickAction is obeyed on any line, since older versions are not sure to see where a code block ends.
var quickAction = regexp.MustCompile(`(?m)^/[a-z_]+\b.*$`)

func (f *Forge) gitLabBody(w http.ResponseWriter, r *http.Request) (string, bool) {
	body := fields(r)["body"]
	if body == "" || tooLong(body, 1_000_000) {
		refuse(w, http.StatusBadRequest, object{"note": []string{"is blank or too long"}})
		return "", false
	}
	f.state.Commands = append(f.state.Commands, quickAction.FindAllString(body, -1)...)
	return quickAction.ReplaceAllString(body, ""), true
}

func mergeRequest(p PullRequest) object {
	return object{
		"id": 9000 + p.Number, "iid": p.Number, "state": map[bool]string{true: "merged", false: "opened"}[p.Merged], "merged_at": p.mergedAt(),
		"sha": p.Commits[len(p.Commits)-1], "author": object{"id": 7, "username": p.Author},
	}
}

func note(c Comment) object {
	return object{"id": c.ID, "body": c.Body, "author": object{"id": c.Author}, "system": false}
}

func discussion(c Comment) object {
	return object{"id": fmt.Sprintf("%040x", c.ID), "notes": []object{note(c)}}
}

func (f *Forge) gitLabRoutes(mux *http.ServeMux) {
	const usualPage = 20
	repo := " /api/v4/projects/" + url.PathEscape(project)
	mux.HandleFunc("GET /api/v4/user", func(w http.ResponseWriter, _ *http.Request) { answer(w, http.StatusOK, object{"id": Self}) })
	mux.HandleFunc("GET"+repo+"/merge_requests", func(w http.ResponseWriter, r *http.Request) {
		page(w, r, usualPage, f.state.PullRequests, func(p PullRequest) bool { return !p.Merged || r.FormValue("state") != "opened" }, mergeRequest)
	})
	mux.HandleFunc("GET"+repo+"/merge_requests/{thread}", f.inThread(func(w http.ResponseWriter, _ *http.Request, number string) {
		found, _ := f.pullRequest(number)
		answer(w, http.StatusOK, mergeRequest(found))
	}))
	mux.HandleFunc("GET"+repo+"/repository/commits/{thread}/merge_requests", f.inThread(func(w http.ResponseWriter, r *http.Request, commit string) {
		page(w, r, usualPage, f.state.PullRequests, func(p PullRequest) bool { return slices.Contains(p.Commits, commit) }, mergeRequest)
	}))
	for _, route := range []struct {
		all, one string
		show     func(Comment) object
	}{
		{"/merge_requests/{thread}/notes", "/{id}", note},
		{"/repository/commits/{thread}/discussions", "/{discussion}/notes/{id}", discussion},
	} {
		mux.HandleFunc("GET"+repo+route.all, f.inThread(func(w http.ResponseWriter, r *http.Request, thread string) {
			comments := slices.Clone(f.state.Comments)
			if !f.hasCommit(thread) && r.FormValue("sort") != "asc" {
				slices.Reverse(comments)
			}
			page(w, r, usualPage, comments, func(c Comment) bool { return c.Thread == thread }, route.show)
		}))
		mux.HandleFunc("POST"+repo+route.all, f.inThread(func(w http.ResponseWriter, r *http.Request, thread string) {
			if body, ok := f.gitLabBody(w, r); ok {
				answer(w, http.StatusCreated, route.show(f.addComment(thread, body)))
			}
		}))
		mux.HandleFunc("PUT"+repo+route.all+route.one, f.changeComment(f.gitLabBody))
		mux.HandleFunc("DELETE"+repo+route.all+route.one, f.changeComment(nil))
	}
	mux.HandleFunc("POST"+repo+"/statuses/{thread}", f.inThread(func(w http.ResponseWriter, r *http.Request, commit string) {
		switch given := fields(r); {
		case !among(given["state"], "pending running success failed canceled skipped"):
			answer(w, http.StatusBadRequest, object{"error": "state does not have a valid value"})
		case tooLong(given["description"], 255) || tooLong(given["target_url"], 255):
			refuse(w, http.StatusBadRequest, object{"description": []string{"is too long (maximum is 255 characters)"}})
		default:
			f.state.Statuses = append(f.state.Statuses, Status{commit, given["name"], given["state"], given["description"], given["target_url"]})
			answer(w, http.StatusCreated, object{"status": given["state"]})
		}
	}))
}
