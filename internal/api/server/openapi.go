package server

import (
	"cmp"
	"encoding/json"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bisectd/internal/api"
	"bisectd/internal/job"
)

const schemaPrefix = "#/components/schemas/"

// Lists are never null.
func init() { huma.DefaultArrayNullable = false }

func (s *Server) newAPI() huma.API {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[job.Share](), reflect.TypeFor[shareSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[job.Effect](), reflect.TypeFor[effectSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[job.Duration](), reflect.TypeFor[durationSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[job.Metrics](), reflect.TypeFor[metricsSchema]())
	schemas.RegisterTypeAlias(reflect.TypeFor[api.Quantity](), reflect.TypeFor[quantitySchema]())
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshal}
	return humachi.New(s.router, huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI: "3.1.0",
			Info:    &huma.Info{Title: "bisectd", Version: "1", Description: "Finds the commit that made a test fail or flake, or a benchmark slow down."},
			Components: &huma.Components{Schemas: schemas, SecuritySchemes: map[string]*huma.SecurityScheme{
				"token": {Type: "http", Scheme: "bearer", Description: "An API token. Each route names the least role that it needs: read, operate or administer."},
			}},
		},
		Formats:                      map[string]huma.Format{"application/json": format, "json": format},
		DefaultFormat:                "application/json",
		RejectUnknownQueryParameters: true,
	})
}

// unmarshal reads JSON as an editor or PowerShell saves it.
func unmarshal(data []byte, value any) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

// borrowedNames renames the types from other packages whose own names are taken, or say too little here.
var borrowedNames = map[string]string{
	"Spec": "JobSpec", "File": "JobFile", "Pool": "PoolSpec", "Member": "MemberSpec", "Forecast": "RunForecast",
}

// schemaName names a component after its type, wherever that is declared.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name := huma.DefaultSchemaNamer(t, hint)
	if t.PkgPath() == reflect.TypeFor[api.Problem]().PkgPath() {
		return name
	}
	return cmp.Or(borrowedNames[name], name)
}

type (
	shareSchema    struct{}
	effectSchema   struct{}
	durationSchema struct{}
	quantitySchema struct{}
	metricsSchema  struct{}
)

func numberOrText(examples ...any) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeNumber}, {Type: huma.TypeString}}, Examples: examples}
}

func (shareSchema) Schema(huma.Registry) *huma.Schema    { return numberOrText(0.05, "5%") }
func (effectSchema) Schema(huma.Registry) *huma.Schema   { return numberOrText(0.05, "5%", "5ms") }
func (quantitySchema) Schema(huma.Registry) *huma.Schema { return numberOrText(2.63, "2.63 s") }
func (durationSchema) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Examples: []any{"90m"}}
}

func (metricsSchema) Schema(huma.Registry) *huma.Schema {
	name := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{name, {Type: huma.TypeArray, Items: name}}, Examples: []any{"latency", "*", []string{"put", "get/*"}}}
}

// bodyOf describes an optional body that holds only some keys of a type.
func (s *Server) bodyOf(value any, keys []string) *huma.RequestBody {
	all := huma.SchemaFromType(s.api.OpenAPI().Components.Schemas, reflect.TypeOf(value))
	schema := &huma.Schema{Type: huma.TypeObject, AdditionalProperties: false, Properties: map[string]*huma.Schema{}}
	for _, key := range keys {
		schema.Properties[key] = all.Properties[key]
	}
	return &huma.RequestBody{Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}}
}

// respondsWith describes a successful answer that is not JSON.
func respondsWith(op huma.Operation, mediaType string, schema *huma.Schema) huma.Operation {
	op.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{mediaType: {Schema: schema}}}}
	return op
}
