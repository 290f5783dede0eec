package server

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"bisectd/internal/api"
	"bisectd/internal/job"
	"bisectd/internal/refusal"
)

// maxJobBody holds a job's files in base64, with room for its keys.
const maxJobBody = job.MaxFileBytes*4/3 + 8<<20

// keysAnd is a body that holds any keys of a job, and beside them the fields
// of Own. The service checks the keys, so the API and the command line say the same.
type keysAnd[Own any] struct {
	keys job.Overrides
}

// withKeys prepares an operation for a body of keysAnd.
func withKeys(op huma.Operation) huma.Operation {
	op.SkipValidateBody, op.MaxBodyBytes = true, maxJobBody
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		// Only an administrator sends files.
		if r, w := humachi.Unwrap(ctx); !caller(ctx.Context()).May(api.Administer) {
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		}
		next(ctx)
	}}
	return op
}

func (b *keysAnd[Own]) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &b.keys) != nil {
		return errors.New("give a JSON object, with keys and their values")
	}
	return nil
}

// split returns the body's own fields, and the job's keys.
func (b keysAnd[Own]) split() (own Own, keys job.Overrides, err error) {
	keys = job.Overrides{}
	maps.Copy(keys, b.keys)
	for field, value := range reflect.ValueOf(&own).Elem().Fields() {
		name := jsonName(field)
		if raw, given := keys[name]; given && json.Unmarshal(raw, value.Addr().Interface()) != nil {
			return own, nil, refusal.Invalid(name, "%s cannot be %.60s; give text, in quotes", name, raw)
		}
		delete(keys, name)
	}
	return own, keys, nil
}

// Schema makes every key of a job optional, with its default.
func (keysAnd[Own]) Schema(registry huma.Registry) *huma.Schema {
	schema := huma.SchemaFromType(registry, reflect.TypeFor[Own]())
	keys, defaults := huma.SchemaFromType(registry, reflect.TypeFor[job.Spec]()), job.Default()
	for _, key := range job.Keys() {
		property := keys.Properties[key.Name]
		if value := key.In(&defaults); !value.IsZero() {
			property.Default = value.Interface()
		}
		if choices := strings.Split(key.Argument, "|"); len(choices) > 1 && key.Argument == strings.ToLower(key.Argument) {
			for _, choice := range choices {
				property.Enum = append(property.Enum, choice)
			}
		}
		if key.Operable {
			property.Extensions = map[string]any{"x-role": api.Operate}
		}
		schema.Properties[key.Name] = property
	}
	return schema
}
