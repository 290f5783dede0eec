package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"bisectd/internal/runner/attempt"
	"bisectd/internal/runner/executor"
)

// Gateway knows the attempts that a Handler answers for. What opens none gives ErrRefused.
type Gateway interface {
	// Expects says whether a ticket belongs to an attempt that is wanted.
	Expects(ctx context.Context, ticket string) error
	Redeem(ctx context.Context, redemption Redemption) (Grant, error)
	// Open returns the attempt of a token, which is alive and about to send some bytes.
	Open(ctx context.Context, token string, bytes int64) (Attempt, error)
}

// Attempt is one attempt, as its token opens it.
type Attempt interface {
	attempt.Reporter
	// Tree returns the tree under test as a tar.gz.
	Tree(ctx context.Context) (Archive, error)
	// Builder returns the attempt as it shares builds.
	Builder() Builder
	Wanted(ctx context.Context) (bool, error)
	// Leave says that no result will come, and that the teardown has run.
	Leave(ctx context.Context, reason string) error
}

// ErrAway marks an error of a Gateway that waiting cures.
var ErrAway = errors.New("bisectd is waiting for its database")

const (
	maxRedemption = 4 << 10
	maxReport     = 128 << 20
	maxChunkList  = 1 << 20
	// uploadPart is the size in which a build is sent, well within what proxies must allow for artifacts.
	uploadPart = 8 << 20
	leastToken = 20
	// slowestUpload is the bytes a second that both sides still wait for.
	slowestUpload = 64 << 10
)

// transferTime is how long a request with a body of this size may take.
func transferTime(bytes int64) time.Duration {
	return time.Minute + time.Duration(bytes/slowestUpload)*time.Second
}

// malformed is a request that no `bisectd exec` makes.
type malformed struct{ error }

func (m malformed) Unwrap() error { return m.error }

// Handler answers the routes below Prefix.
func Handler(gateway Gateway, program *Program) http.Handler {
	mux := http.NewServeMux()
	route := func(method, name string, answer func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(method+" "+Prefix+name, func(w http.ResponseWriter, r *http.Request) {
			if err := answer(w, r); err != nil {
				refuse(w, err)
			}
		})
	}
	// The token is checked before the body is read.
	opened := func(method, name string, limit int64, answer func(http.ResponseWriter, *http.Request, Attempt) error) {
		route(method, name, func(w http.ResponseWriter, r *http.Request) error {
			a, err := gateway.Open(r.Context(), Bearer(r), min(max(r.ContentLength, 0), limit))
			if err != nil {
				return err
			}
			if r.ContentLength < 0 || r.ContentLength > limit {
				return malformed{fmt.Errorf("the body must state its length, and hold at most %d MiB", limit>>20)}
			}
			if r.ContentLength > 0 {
				_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTime(r.ContentLength))) // It fails only on a closed connection.
			}
			return answer(w, r, a)
		})
	}
	reported := func(name string, record func(context.Context, Attempt, report) error) {
		opened(http.MethodPost, name, maxReport, func(_ http.ResponseWriter, r *http.Request, a Attempt) error {
			facts, err := readReport(r.Body)
			if err != nil {
				return malformed{err}
			}
			return record(r.Context(), a, facts)
		})
	}

	route(http.MethodGet, "program", func(w http.ResponseWriter, r *http.Request) error {
		if err := gateway.Expects(r.Context(), Bearer(r)); err != nil {
			return err
		}
		archive, err := program.Open()
		if err != nil {
			return err
		}
		return serve(w, r, archive)
	})
	route(http.MethodPost, "redeem", func(w http.ResponseWriter, r *http.Request) error { return redeem(w, r, gateway) })
	for kind, open := range map[string]func(*http.Request, Attempt) (Archive, error){
		"tree": func(r *http.Request, a Attempt) (Archive, error) { return a.Tree(r.Context()) },
		"build": func(r *http.Request, a Attempt) (Archive, error) {
			return a.Builder().shelf.open(r.URL.Query().Get("id"))
		},
	} {
		archived := func(method, name string, limit int64, answer func(http.ResponseWriter, *http.Request, Archive) error) {
			opened(method, name, limit, func(w http.ResponseWriter, r *http.Request, a Attempt) error {
				archive, err := open(r, a)
				if err != nil {
					return err
				}
				defer archive.Close()
				return answer(w, r, archive)
			})
		}
		archived(http.MethodGet, kind, 0, serve)
		archived(http.MethodGet, kind+"/index", 0, func(w http.ResponseWriter, _ *http.Request, archive Archive) error {
			return reply(w, archive.Index, nil)
		})
		archived(http.MethodPost, kind+"/chunks", maxChunkList, serveChunks)
	}
	aboutBuild := func(name string, answer func(Builder, context.Context, buildRequest) (offer, error)) {
		opened(http.MethodPost, "build/"+name, maxReport, func(w http.ResponseWriter, r *http.Request, a Attempt) error {
			var request buildRequest
			if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
				return malformed{err}
			}
			offered, err := answer(a.Builder(), r.Context(), request)
			return reply(w, offered, err)
		})
	}
	aboutBuild("claim", Builder.claim)
	for name, do := range map[string]func(Builder, context.Context, buildRequest) error{"store": Builder.store, "release": Builder.release, "reject": Builder.reject} {
		aboutBuild(name, func(b Builder, ctx context.Context, r buildRequest) (offer, error) { return offer{}, do(b, ctx, r) })
	}
	opened(http.MethodPost, "build/part", uploadPart, receivePart)
	opened(http.MethodPost, "heartbeat", 0, func(w http.ResponseWriter, r *http.Request, a Attempt) error {
		wanted, err := a.Wanted(r.Context())
		return reply(w, pulse{wanted}, err)
	})
	opened(http.MethodPost, "artifact", executor.MaxArtifactBytes*2, saveArtifact) // Masking can lengthen a file.
	reported("phase", func(ctx context.Context, a Attempt, r report) error {
		if !slices.Contains(phases, r.Phase) {
			return malformed{fmt.Errorf("%.40q is no phase", r.Phase)}
		}
		return a.Enter(ctx, r.Phase)
	})
	reported("log", func(ctx context.Context, a Attempt, r report) error { return a.Log(ctx, r.Chunks) })
	reported("measured", func(ctx context.Context, a Attempt, r report) error { return a.Measured(ctx, r.Result) })
	reported("finish", func(ctx context.Context, a Attempt, r report) error { return a.Finish(ctx, r.Result, r.Chunks) })
	reported("leave", func(ctx context.Context, a Attempt, r report) error {
		return a.Leave(ctx, fmt.Sprintf("%.500s", r.Reason))
	})
	return mux
}

// Bearer returns the token in a request's Authorization header, or nothing.
func Bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

func redeem(w http.ResponseWriter, r *http.Request, gateway Gateway) error {
	var redemption Redemption
	err := json.NewDecoder(io.LimitReader(r.Body, maxRedemption)).Decode(&redemption)
	if err != nil || len(redemption.Token) < leastToken {
		return malformed{errors.New("give a ticket, and a long random token, as `bisectd exec` does")}
	}
	grant, err := gateway.Redeem(r.Context(), redemption)
	return reply(w, grant, err)
}

func readReport(body io.Reader) (facts report, err error) {
	if err := json.NewDecoder(body).Decode(&facts); err != nil {
		return facts, err
	}
	for _, chunk := range facts.Chunks {
		known := slices.Contains(phases, chunk.Phase) && slices.Contains([]attempt.Stream{attempt.Stdout, attempt.Stderr, attempt.System}, chunk.Stream)
		if !known || chunk.Seq < 0 || chunk.Seq >= math.MaxInt32 {
			return facts, errors.New("a chunk of the log has no valid phase, stream or number")
		}
	}
	return facts, nil
}

func saveArtifact(_ http.ResponseWriter, r *http.Request, a Attempt) error {
	content, err := io.ReadAll(r.Body)
	if err != nil {
		return errors.Join(ErrAway, err)
	}
	path := r.URL.Query().Get("path")
	if !isBelowRoot(path) {
		return malformed{fmt.Errorf("artifact %.200q is not inside the checkout", path)}
	}
	return a.Artifact(r.Context(), path, content)
}

func receivePart(_ http.ResponseWriter, r *http.Request, a Attempt) error {
	offset, err := strconv.ParseInt(r.URL.Query().Get("offset"), 10, 64)
	if err != nil || offset < 0 || offset > MaxBuild-r.ContentLength {
		return malformed{fmt.Errorf("a part must lie within a build's first %d GiB", MaxBuild>>30)}
	}
	builder := a.Builder()
	return builder.shelf.receive(builder.Name, offset, r.Body)
}

func serve(w http.ResponseWriter, r *http.Request, archive Archive) error {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set(digestHeader, archive.Index.Digest)
	http.ServeContent(w, r, "", time.Time{}, archive)
	return nil
}

// serveChunks answers with the chunks that a request lists, one after the other.
func serveChunks(w http.ResponseWriter, r *http.Request, archive Archive) error {
	var ids []string
	if err := json.NewDecoder(r.Body).Decode(&ids); err != nil {
		return malformed{err}
	}
	sections, chunks := archive.Index.Sections(archive), make([]io.Reader, len(ids))
	for i, id := range ids {
		if sections[id] == nil {
			return errors.New("the archive has no such chunk; another server may have made its index")
		}
		chunks[i] = io.NewSectionReader(sections[id], 0, sections[id].Size())
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = io.Copy(w, io.MultiReader(chunks...)) // The client sees that it is cut short.
	return nil
}

func reply(w http.ResponseWriter, document any, err error) error {
	if err == nil {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(document) // The client has gone.
	}
	return err
}

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	_, bad := errors.AsType[malformed](err)
	switch {
	case errors.Is(err, ErrRefused):
		status = http.StatusUnauthorized
	case errors.Is(err, ErrAway), errors.Is(err, context.Canceled), errors.Is(err, io.ErrUnexpectedEOF):
		status, err = http.StatusServiceUnavailable, ErrAway
	case bad:
		status = http.StatusBadRequest
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(problem{http.StatusText(status), status, err.Error()}) // The client has gone.
}
