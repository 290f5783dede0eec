package git

import (
	"context"
	"errors"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bisectd/internal/git/gittest"
)

const password = "s3cret/p@ss"

// serve offers a repository over HTTP to whoever has the password.
func serve(t *testing.T, repo *gittest.Repo) string {
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/.git"
}

func TestPrivateRepository(t *testing.T) {
	repo := gittest.New(t)
	head := repo.Commit("Root", nil)
	url := serve(t, repo)
	stored := filepath.Join(t.TempDir(), "credentials")
	calls := spyOnGit(t)

	for name, test := range map[string]struct {
		source Source
		config string
	}{
		"token":             {Source{Location: url, Token: password}, "[credential]\nhelper=store --file=" + stored},
		"password in URL":   {Source{Location: strings.Replace(url, "//", "//dev:s3cret%2Fp%40ss@", 1)}, ""},
		"credential helper": {Source{Location: url}, "[credential]\nusername=dev\nhelper=!echo password=" + password + " && :"},
		"insteadOf":         {Source{Location: "work:app", Token: password}, "[url \"" + repo.URL() + "\"]\ninsteadOf=work:app"},
	} {
		t.Run(name, func(t *testing.T) {
			userConfig(t, test.config)
			dir := t.TempDir()
			equal(t, must(must(NewMirrors(dir).Open(t.Context(), test.source)).Resolve(t.Context(), "HEAD")), head)
			for path, content := range contents(dir) {
				if strings.Contains(path+content, "s3cret") {
					t.Errorf("the password is stored in %s", path)
				}
			}
			if args := strings.Join(calls(), "\n"); strings.Contains(args, "s3cret") || isPresent(stored) {
				t.Errorf("the password was stored by the user's helper, or is in the arguments:\n%s", args)
			}
		})
	}
	for _, location := range []string{url, strings.Replace(url, "//", "//dev:mistyped@", 1)} {
		_, err := NewMirrors(t.TempDir()).Open(t.Context(), Source{Location: location})
		if !errors.Is(err, ErrUnreachable) || strings.Contains(err.Error(), "mistyped") {
			t.Errorf("got %v, want a failure to fetch that shows no password", err)
		}
	}
}

func TestRemoteRepositoryCannotNameLocalSubmodules(t *testing.T) {
	private := gittest.New(t)
	private.Commit("Root", files{"private": "1"})
	repo := gittest.New(t)
	repo.Git("submodule", "add", private.Dir, "lib")
	repo.Git("commit", "-m", "Add a submodule")
	m := must(NewMirrors(t.TempDir()).Open(t.Context(), Source{Location: serve(t, repo), Token: password}))
	if err := m.Checkout(t.Context(), t.TempDir(), repo.Git("rev-parse", "HEAD"), ""); err == nil || !strings.Contains(err.Error(), "folder of this machine") {
		t.Errorf("got %v, want the submodule to be turned down", err)
	}
}

func TestDeployKey(t *testing.T) {
	const key = "-----BEGIN TEST PRIVATE KEY-----\nabc\n-----END TEST PRIVATE KEY-----\n"
	repo := gittest.New(t)
	head := repo.Commit("Root", nil)
	dir := t.TempDir()
	// This ssh keeps the key that it is given, and runs the command here.
	ssh := "#!/bin/sh\ncp -p \"$2\" " + dir + "/key\nfor last; do :; done\nexec sh -c \"git ${last#git-}\"\n"
	check(os.WriteFile(filepath.Join(dir, "ssh"), []byte(ssh), 0o755))
	t.Setenv("GIT_SSH_COMMAND", filepath.Join(dir, "ssh"))

	mirrors := NewMirrors(t.TempDir())
	m := must(mirrors.Open(t.Context(), Source{Location: "git@host.invalid:" + repo.Dir, DeployKey: strings.ReplaceAll(key, "\n", "\r\n")}))
	equal(t, must(m.Resolve(t.Context(), "main")), head)
	equal(t, contents(dir)["key"], key)
	equal(t, must(os.Stat(filepath.Join(dir, "key"))).Mode(), 0o600)
	equal(t, contents(mirrors.scratch()), nil)
}

func TestCancelEndsAStalledFetch(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close() // It waits until git's helper has hung up.
	if _, err := NewMirrors(t.TempDir()).Open(ctx, Source{Location: server.URL}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}
