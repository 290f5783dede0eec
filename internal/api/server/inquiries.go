package server

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"bisectd/internal/api"
	"bisectd/internal/record"
	"bisectd/internal/refusal"
)

// collection is a kind of inquiry with the document that shows it.
type collection[T any] struct {
	kind record.Kind
	// pick returns nil for a result of the other kind.
	pick func(api.Result) *T
}

var (
	bisections  = collection[api.Bisection]{record.Bisection, func(r api.Result) *api.Bisection { return r.Bisection }}
	comparisons = collection[api.Comparison]{record.Comparison, func(r api.Result) *api.Comparison { return r.Comparison }}
)

type numbered struct {
	ID int64 `path:"id" minimum:"1"`
}

type markdownReply struct {
	ContentType string `header:"Content-Type" hidden:"true"`
	Body        []byte
}

type numberedPage struct {
	ID int64 `path:"id" minimum:"1"`
	Paged
}

// Filtered holds the parameters of a list of inquiries.
type Filtered struct {
	Job   string   `query:"job" doc:"Only those of this job"`
	State []string `query:"state" enum:"queued,running,paused,failed,canceled,found,no_regression,inconclusive,worse,better,same" doc:"Only those in these states"`
	Paged
}

type listAllInput struct {
	Kind string `query:"kind" enum:"bisection,comparison"`
	Filtered
}

func (in *Filtered) filter(kind record.Kind) api.InquiryFilter {
	filter := api.InquiryFilter{Kind: kind, Job: in.Job, Paging: in.paging()}
	for _, state := range in.State {
		filter.States = append(filter.States, record.State(state))
	}
	return filter
}

func (c collection[T]) patchRoute(s *Server, id, summary string) {
	op := operation("GET /"+string(c.kind)+"s/{id}/patch", id, summary)
	route(s, api.Read, respondsWith(op, "application/octet-stream", &huma.Schema{Type: huma.TypeString, Format: "binary"}),
		func(ctx context.Context, in *numbered) (*download, error) {
			if err := c.check(ctx, s, in.ID); err != nil {
				return nil, err
			}
			patch, err := s.as(ctx).Patch(ctx, in.ID)
			return downloadOf(patch.Name, patch.Content), err
		})
}

func (s *Server) inquiryRoutes() {
	submitRoute[bisectionEnds](s, bisections)
	submitRoute[comparisonSides](s, comparisons)
	route(s, api.Operate, withKeys(operation("POST /bisections/preview", "preview-bisection", "Check a bisection and estimate its cost, without starting it")), s.preview)
	bisections.readRoutes(s)
	comparisons.readRoutes(s)
	comparisons.patchRoute(s, "get-patch", "Download the patch that makes B from A")
	bisections.patchRoute(s, "get-parts", "Download the parts of the culprit as a patch, after split")
	route(s, api.Read, operation("GET /inquiries", "list-inquiries", "List bisections and comparisons together, the newest first"),
		func(ctx context.Context, in *listAllInput) (*reply[api.Page[api.Result]], error) {
			return answer(s.as(ctx).Results(ctx, in.filter(record.Kind(in.Kind))))
		})
	route(s, api.Read, operation("GET /inquiries/{id}", "get-inquiry", "Read a bisection or a comparison, whichever has this id"),
		func(ctx context.Context, in *numbered) (*reply[api.Result], error) {
			return answer(s.as(ctx).Result(ctx, in.ID))
		})
}

func (c collection[T]) readRoutes(s *Server) {
	kind := string(c.kind)
	one := "GET /" + kind + "s/{id}"
	route(s, api.Read, operation("GET /"+kind+"s", "list-"+kind+"s", "List "+kind+"s, the newest first"),
		func(ctx context.Context, in *Filtered) (*reply[api.Page[T]], error) {
			results, err := s.as(ctx).Results(ctx, in.filter(c.kind))
			page := api.Page[T]{Items: make([]T, len(results.Items)), Next: results.Next}
			if err != nil {
				return nil, err
			}
			for i, result := range results.Items {
				page.Items[i] = *c.pick(result)
			}
			return answer(page, nil)
		})
	route(s, api.Read, operation(one, "get-"+kind, "Read a "+kind+", at any stage"),
		func(ctx context.Context, in *numbered) (*reply[*T], error) { return answer(c.read(ctx, s, in.ID)) })
	route(s, api.Read, operation(one+"/runs", "list-"+kind+"-runs", "List the runs that it made or reused, the oldest first"),
		func(ctx context.Context, in *numberedPage) (*reply[api.Page[api.Run]], error) {
			if err := c.check(ctx, s, in.ID); err != nil {
				return nil, err
			}
			return answer(s.as(ctx).Runs(ctx, in.ID, in.paging()))
		})
	route(s, api.Read, operation(one+"/decisions", "list-"+kind+"-decisions", "List why each run was chosen, and each conclusion, the oldest first"),
		func(ctx context.Context, in *numberedPage) (*reply[api.Page[api.Decision]], error) {
			if err := c.check(ctx, s, in.ID); err != nil {
				return nil, err
			}
			return answer(s.as(ctx).Decisions(ctx, in.ID, in.paging()))
		})
	route(s, api.Read, respondsWith(operation(one+"/report", "report-"+kind, "Read its report, to paste into an issue"), "text/markdown", &huma.Schema{Type: huma.TypeString}),
		func(ctx context.Context, in *numbered) (*markdownReply, error) {
			if err := c.check(ctx, s, in.ID); err != nil {
				return nil, err
			}
			text, err := s.as(ctx).Report(ctx, in.ID)
			return &markdownReply{"text/markdown; charset=utf-8", []byte(text)}, err
		})
	route(s, api.Read, operation(one+"/acts", "list-"+kind+"-acts", "List what people did to it, the oldest first"),
		func(ctx context.Context, in *numbered) (*reply[api.Page[api.Act]], error) {
			if err := c.check(ctx, s, in.ID); err != nil {
				return nil, err
			}
			acts, err := s.as(ctx).Acts(ctx, in.ID)
			return answer(api.Page[api.Act]{Items: acts}, err)
		})
}

func (c collection[T]) read(ctx context.Context, s *Server, id int64) (*T, error) {
	result, err := s.as(ctx).Result(ctx, id)
	if err != nil {
		return nil, err
	}
	return c.pick(result), c.is(id, record.Kind(result.Inquiry().Kind))
}

// check refuses an id that nothing in the collection has.
func (c collection[T]) check(ctx context.Context, s *Server, id int64) error {
	kind, err := s.as(ctx).Kind(ctx, id)
	if err != nil {
		return err
	}
	return c.is(id, kind)
}

func (c collection[T]) is(id int64, kind record.Kind) error {
	if kind != c.kind {
		return refusal.NotFound("%d is a %s, not a %s; %s/inquiries/%[1]d reads either", id, kind, c.kind, prefix)
	}
	return nil
}
