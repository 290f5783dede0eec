package server

import (
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"bisectd/internal/api"
)

// documentRoute completes the OpenAPI document, and serves it to anyone.
func (s *Server) documentRoute() {
	document := s.api.OpenAPI()
	schemas := document.Components.Schemas
	document.Webhooks = map[string]*huma.PathItem{"notification": {Post: &huma.Operation{
		Summary:     "What a hook in a job's notify gets",
		Description: "It is signed in the headers Webhook-Id, Webhook-Timestamp and Webhook-Signature, as Standard Webhooks describes.",
		RequestBody: &huma.RequestBody{Content: map[string]*huma.MediaType{"application/json": {Schema: schemas.Schema(reflect.TypeFor[api.Message](), true, "")}}},
		Responses:   map[string]*huma.Response{"2XX": {Description: "Delivered"}, "410": {Description: "Send it no more"}},
	}}}
	sent := requestSchemas(document)
	for name, schema := range schemas.Map() {
		// What huma checks requests against stays as it is.
		if !sent[schema] {
			describeAnswer(schema, schemas.TypeFromRef(schemaPrefix+name))
		}
	}
	encoded := sync.OnceValues(func() ([]byte, error) { return json.MarshalIndent(document, "", "  ") })
	s.router.Get(prefix+"/openapi.json", func(w http.ResponseWriter, r *http.Request) {
		text, err := encoded()
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(text) // The client has gone.
	})
}

// requestSchemas returns the schemas that some request's body holds.
func requestSchemas(document *huma.OpenAPI) map[*huma.Schema]bool {
	seen := map[*huma.Schema]bool{}
	var visit func(*huma.Schema)
	visit = func(schema *huma.Schema) {
		if schema == nil || seen[schema] {
			return
		}
		seen[schema] = true
		visit(document.Components.Schemas.SchemaFromRef(schema.Ref))
		visit(schema.Items)
		for _, property := range schema.Properties {
			visit(property)
		}
	}
	for _, path := range document.Paths {
		for _, op := range []*huma.Operation{path.Post, path.Put, path.Patch} {
			if op != nil && op.RequestBody != nil {
				for _, content := range op.RequestBody.Content {
					visit(content.Schema)
				}
			}
		}
	}
	return seen
}

// describeAnswer says what huma does not: that a later version may add fields, and which objects may be null.
func describeAnswer(schema *huma.Schema, of reflect.Type) {
	schema.AdditionalProperties = nil
	for _, field := range reflect.VisibleFields(of) {
		name := jsonName(field)
		property := schema.Properties[name]
		if property != nil && property.Ref != "" && field.Type.Kind() == reflect.Pointer && slices.Contains(schema.Required, name) {
			null := &huma.Schema{Type: "null", Enum: []any{nil}}
			schema.Properties[name] = &huma.Schema{Description: property.Description, AnyOf: []*huma.Schema{{Ref: property.Ref}, null}}
		}
	}
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}
