package server

import (
	"context"
	"fmt"
	"mime"
	"path"

	"github.com/danielgtaylor/huma/v2"

	"bisectd/internal/api"
)

func (s *Server) runRoutes() {
	route(s, api.Read, operation("GET /runs/{id}", "get-run", "Read a run with its attempts"),
		func(ctx context.Context, in *numbered) (*reply[api.RunDetail], error) {
			return answer(s.as(ctx).Run(ctx, in.ID))
		})
	route(s, api.Read, operation("GET /runs/{id}/log", "get-log", "Read the log of a run's attempt, also while it grows"),
		func(ctx context.Context, in *logInput) (*reply[api.Log], error) {
			return answer(s.as(ctx).Log(ctx, in.ID, int(in.Attempt), int(in.From)))
		})
	patch := operation("GET /runs/{id}/patch", "get-run-patch", "Download the patch that makes a run's tree from its commit")
	route(s, api.Operate, respondsWith(patch, "application/octet-stream", &huma.Schema{Type: huma.TypeString, Format: "binary"}),
		func(ctx context.Context, in *numbered) (*download, error) {
			content, err := s.as(ctx).RunPatch(ctx, in.ID)
			return downloadOf(fmt.Sprintf("run-%d.patch", in.ID), content), err
		})
	op := operation("GET /runs/{id}/attempts/{attempt}/artifact", "get-artifact", "Download a file that an attempt kept")
	route(s, api.Read, respondsWith(op, "application/octet-stream", &huma.Schema{Type: huma.TypeString, Format: "binary"}), s.artifact)
}

type logInput struct {
	ID      int64 `path:"id" minimum:"1"`
	Attempt int32 `query:"attempt" minimum:"0" doc:"By default the latest"`
	From    int32 `query:"from" minimum:"0" doc:"The next of the answer before"`
}

type artifactInput struct {
	ID      int64  `path:"id" minimum:"1"`
	Attempt int32  `path:"attempt" minimum:"1"`
	Path    string `query:"path" required:"true" doc:"As the run lists it"`
}

// download is an answer that a browser saves and never renders.
type download struct {
	ContentType string `header:"Content-Type" hidden:"true"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func (s *Server) artifact(ctx context.Context, in *artifactInput) (*download, error) {
	content, err := s.as(ctx).Artifact(ctx, in.ID, int(in.Attempt), in.Path)
	return downloadOf(path.Base(in.Path), content), err
}

func downloadOf(name string, content []byte) *download {
	return &download{"application/octet-stream", mime.FormatMediaType("attachment", map[string]string{"filename": name}), content}
}
