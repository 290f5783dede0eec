package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"bisectd/internal/api"
	"bisectd/internal/api/server/servertest"
	"bisectd/internal/job"
	"bisectd/internal/job/jobfile"
)

const (
	ciToken  = "token/of+the&CI"
	ciSecret = "known-to-bisectd-and-the-CI-job"
)

// ciSystems take a request as each system's documentation says, and return the ticket that its job would get.
var ciSystems = map[string]struct {
	pipeline, route string
	take            func(r *http.Request, pipeline string) (ticket string, status int)
}{
	"github": {"github-workflow.yml", "POST /repos/example/app/actions/workflows/bisectd.yml/dispatches", func(r *http.Request, pipeline string) (string, int) {
		var event struct {
			Ref    string
			Inputs map[string]string
		}
		if r.Header.Get("Authorization") != "Bearer "+ciToken || r.UserAgent() == "" {
			return "", http.StatusUnauthorized
		}
		if json.NewDecoder(r.Body).Decode(&event) != nil || event.Ref == "" {
			return "", http.StatusUnprocessableEntity
		}
		for name := range event.Inputs {
			if !strings.Contains(pipeline, "      "+name+": {") {
				return "", http.StatusUnprocessableEntity
			}
		}
		return event.Inputs["ticket"], http.StatusNoContent
	}},
	"gitlab": {"gitlab-ci.yml", "POST /api/v4/projects/1234/trigger/pipeline", func(r *http.Request, pipeline string) (string, int) {
		allowed := regexp.MustCompile(regexp.MustCompile(`regex: (.*)`).FindStringSubmatch(pipeline)[1])
		switch ticket := r.FormValue("inputs[ticket]"); {
		case r.FormValue("token") != ciToken:
			return "", http.StatusNotFound
		case r.FormValue("ref") != "main" || !allowed.MatchString(ticket):
			return "", http.StatusBadRequest
		default:
			return ticket, http.StatusCreated
		}
	}},
	"jenkins": {"Jenkinsfile", "POST /job/bisectd/buildWithParameters", func(r *http.Request, pipeline string) (string, int) {
		// Only a request with an API token needs no crumb.
		if user, token, _ := r.BasicAuth(); user != "bisectd" || token != ciToken {
			return "", http.StatusForbidden
		}
		return r.FormValue(regexp.MustCompile(`string\(name: '(\w+)'`).FindStringSubmatch(pipeline)[1]), http.StatusCreated
	}},
}

// TestRecipes sends each shipped job's request to its CI system, which runs the shipped script.
func TestRecipes(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("the recipes need curl")
	}
	t.Setenv("CI_TOKEN", ciToken)
	t.Setenv(job.WebhookSecretVariable, ciSecret)
	s := servertest.Start(t, servertest.Options{})
	for name, system := range ciSystems {
		t.Run(name, func(t *testing.T) {
			pipeline, err := os.ReadFile("../../deploy/webhook/" + system.pipeline)
			if err != nil {
				t.Fatal(err)
			}
			tickets, mux := make(chan string, 10), http.NewServeMux()
			mux.HandleFunc(system.route, func(w http.ResponseWriter, r *http.Request) {
				ticket, status := system.take(r, string(pipeline))
				tickets <- ticket
				w.WriteHeader(status)
			})
			ci := httptest.NewServer(mux)
			defer ci.Close()
			_, commits := s.Plant(name, recipeKeys(t, name, ci.URL))
			id := servertest.Call[api.Bisection](s, "POST", "/bisections", servertest.Keys{"job": name, "good": commits[0], "max_runs": 1}).ID

			script := exec.Command("sh", "-ec", regexp.MustCompile(`(?s)curl -.*bisectd exec`).FindString(string(pipeline)))
			script.Dir, script.Env = t.TempDir(), append(os.Environ(), "BISECTD_URL="+s.URL, "BISECTD_TICKET="+<-tickets)
			if output, err := script.CombinedOutput(); err != nil || !strings.Contains(string(output), "testing ") {
				t.Fatalf("%v: %s", err, output)
			}
			if ended := s.Ended(id); ended.Runs != 1 {
				t.Errorf("the bisection is %+v", ended)
			}
			if shown := s.Send(servertest.AdminToken, "GET", fmt.Sprint("/api/v1/jobs/", name), nil).Body; !strings.Contains(shown, "{{env.CI_TOKEN}}") {
				t.Errorf("the job no longer shows where its token comes from: %s", shown)
			}
		})
	}
}

// recipeKeys returns the keys of a shipped job, aimed at a local server.
func recipeKeys(t *testing.T, name, server string) servertest.Keys {
	text, err := os.ReadFile("../../deploy/webhook/" + name + "-job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	local := regexp.MustCompile(`https://(\S*@)?[a-z.]+`).ReplaceAllString(string(text), "http://${1}"+strings.TrimPrefix(server, "http://"))
	read, err := jobfile.Read(strings.NewReader(local))
	if err != nil {
		t.Fatal(err)
	}
	keys := servertest.Keys{}
	for key, value := range read.Keys {
		keys[key] = value
	}
	delete(keys, "command")
	return keys
}
