package server

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"bisectd/internal/job"
)

// acceptQuoted takes the quotes off a body's whole numbers and booleans, as a job's keys allow them.
func acceptQuoted(ctx huma.Context, next func(huma.Context)) {
	unquoteBody(ctx)
	next(ctx)
}

func unquoteBody(ctx huma.Context) {
	op := ctx.Operation()
	if op.SkipValidateBody || op.RequestBody == nil || op.RequestBody.Content["application/json"] == nil {
		return
	}
	kinds := scalarKinds(op.RequestBody.Content["application/json"].Schema)
	if len(kinds) == 0 {
		return
	}
	r, _ := humachi.Unwrap(ctx)
	_ = ctx.SetReadDeadline(time.Now().Add(op.BodyReadTimeout)) // Not every connection has deadlines.
	// What cannot be read here is left for the operation to refuse.
	body, err := io.ReadAll(io.LimitReader(r.Body, op.MaxBodyBytes))
	if keys := (job.Overrides{}); err == nil && unmarshal(body, &keys) == nil {
		for name, kind := range kinds {
			if raw, given := keys[name]; given {
				keys[name] = job.Unquoted(raw, kind)
			}
		}
		body, _ = json.Marshal(keys) // It was JSON a moment ago.
	}
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
}

func scalarKinds(schema *huma.Schema) map[string]reflect.Kind {
	kinds := map[string]reflect.Kind{}
	if schema == nil {
		return kinds
	}
	for name, property := range schema.Properties {
		switch {
		case property == nil:
		case property.Type == huma.TypeInteger:
			kinds[name] = reflect.Int
		case property.Type == huma.TypeBoolean:
			kinds[name] = reflect.Bool
		}
	}
	return kinds
}
