package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"bisectd/internal/api/server/servertest"
)

// TestReleasedAPI holds each route to the shapes that the release gave it, whatever their components are called.
func TestReleasedAPI(t *testing.T) {
	s := servertest.Start(t, servertest.Options{Idle: true})
	document := servertest.Call[map[string]any](s, "GET", "/openapi.json", nil)
	delete(document, "servers")
	current, _ := json.MarshalIndent(document, "", " ")
	earlier, err := os.ReadFile(released + "openapi.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range breaks(clausesOf(t, earlier), clausesOf(t, current)) {
		// A job's metric is answered as it was given, so only a client that sends a list causes one.
		if !strings.HasSuffix(change, ".metric may be of type array") {
			t.Error(change)
		}
	}
	if *releasing && !t.Failed() {
		writeFile(t, released+"openapi.json", string(current)+"\n")
	}
}

func TestWhatBreaksAClient(t *testing.T) {
	const document = `{"paths": {"/a": {"post": {
		"parameters": [{"name": "limit", "in": "query", "schema": {"type": "integer"}}],
		"requestBody": {"content": {"json": {"schema": {"type": "object", "properties": {"good": {"type": "string"}}}}}},
		"responses": {"200": {"content": {"json": {"schema": {"$ref": "#/components/schemas/Old"}}}}}}}},
		"components": {"schemas": {"Old": {"type": "object", "required": ["runs"],
			"properties": {"runs": {"type": "number"}, "state": {"type": "string", "enum": ["found"]}}}}}}`
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{`Old`, `New`, false},
		{`"state"`, `"added": {"type": "string"}, "state"`, false},
		{`"good": {"type": "string"}`, `"good": {"type": ["string", "number"]}`, false},
		{`"/a"`, `"/b"`, true},
		{`"limit"`, `"size"`, true},
		{`"in": "query"`, `"in": "query", "required": true`, true},
		{`"properties": {"good"`, `"required": ["good"], "properties": {"good"`, true},
		{`"good": {"type": "string"}`, `"good": {"type": "string", "enum": ["main"]}`, true},
		{`"state"`, `"status"`, true},
		{`["runs"]`, `[]`, true},
		{`"number"`, `["number", "null"]`, true},
		{`"found"`, `"named"`, true},
	} {
		changes := breaks(clausesOf(t, []byte(document)), clausesOf(t, []byte(strings.ReplaceAll(document, c.from, c.to))))
		if (len(changes) > 0) != c.breaks {
			t.Errorf("%s to %s: got %q, want a break: %v", c.from, c.to, changes, c.breaks)
		}
	}
}

// A clause is what an OpenAPI document says of one place, such as a key path in a route's answer.
type clause struct{ place, says string }

// clauses holds what a client may rely on, and what it must cope with.
type clauses struct {
	offers, demands map[clause]bool
	components      map[string]*schema
}

const exists = "exists"

// breaks lists the offers that are gone, and the new demands on places that were released.
func breaks(then, now clauses) (changes []string) {
	for offer := range then.offers {
		if !now.offers[offer] {
			changes = append(changes, fmt.Sprintf("released, and no longer true: %s %s", offer.place, offer.says))
		}
	}
	for demand := range now.demands {
		if !then.demands[demand] && then.offers[clause{demand.place, exists}] {
			changes = append(changes, fmt.Sprintf("released clients do not expect that %s %s", demand.place, demand.says))
		}
	}
	return slices.Sorted(slices.Values(changes))
}

type schema struct {
	Ref                        string `json:"$ref"`
	Type, AdditionalProperties json.RawMessage
	Enum                       []any
	Required                   []string
	Properties                 map[string]*schema
	Items                      *schema
	AnyOf, OneOf               []*schema
}

type operation struct {
	Parameters []struct {
		Name, In string
		Required bool
		Schema   *schema
	}
	RequestBody message
	Responses   map[string]message
}

type message struct {
	Required bool
	Content  map[string]struct{ Schema *schema }
}

func clausesOf(t *testing.T, text []byte) clauses {
	var document struct {
		Paths      map[string]map[string]operation
		Components struct{ Schemas map[string]*schema }
	}
	if err := json.Unmarshal(text, &document); err != nil || len(document.Paths) == 0 {
		t.Fatalf("no routes in an OpenAPI document: %v", err)
	}
	all := clauses{map[clause]bool{}, map[clause]bool{}, document.Components.Schemas}
	for path, methods := range document.Paths {
		for method, op := range methods {
			all.addRoute(strings.ToUpper(method)+" "+path, op)
		}
	}
	return all
}

func (all clauses) addRoute(route string, op operation) {
	all.offers[clause{route, exists}] = true
	for _, parameter := range op.Parameters {
		if all.addSchema(route+" "+parameter.In+" "+parameter.Name, parameter.Schema, true); parameter.Required {
			all.demands[clause{route, "requires " + parameter.Name}] = true
		}
	}
	if op.RequestBody.Required {
		all.demands[clause{route, "requires a body"}] = true
	}
	for media, body := range op.RequestBody.Content {
		all.addSchema(route+" request "+media+" ", body.Schema, true)
	}
	for status, response := range op.Responses {
		all.offers[clause{route + " " + status, exists}] = true
		for media, body := range response.Content {
			all.addSchema(route+" "+status+" "+media+" ", body.Schema, false)
		}
	}
}

// addSchema adds the clauses of a value that the client sends, or else receives.
func (all clauses) addSchema(place string, s *schema, sent bool, outer ...*schema) {
	if s == nil || slices.Contains(outer, s) { // A dependency may hold another.
		return
	}
	outer = append(outer, s)
	// A further type is an offer to a sender and a demand on a reader, and a required key the reverse.
	widens, narrows := all.demands, all.offers
	if sent {
		widens, narrows = narrows, widens
	}
	all.offers[clause{place, exists}] = true
	var types []string
	if json.Unmarshal(s.Type, &types) != nil && s.Type != nil {
		types = []string{strings.Trim(string(s.Type), `"`)}
	}
	for _, name := range types {
		widens[clause{place, "may be of type " + name}] = true
	}
	for _, value := range s.Enum {
		if value != nil {
			all.offers[clause{place, fmt.Sprint("may be ", value)}] = true
			narrows[clause{place, "has fixed values"}] = true
		}
	}
	for _, key := range s.Required {
		narrows[clause{place, "always has " + key}] = true
	}
	for _, alternative := range slices.Concat(s.AnyOf, s.OneOf, []*schema{all.components[strings.TrimPrefix(s.Ref, "#/components/schemas/")]}) {
		all.addSchema(place, alternative, sent, outer...)
	}
	children := map[string]*schema{}
	maps.Copy(children, s.Properties)
	if values := new(schema); json.Unmarshal(s.AdditionalProperties, values) == nil {
		children["*"] = values
	}
	for key, child := range children {
		all.addSchema(place+"."+key, child, sent, outer...)
	}
	all.addSchema(place+"[]", s.Items, sent, outer...)
}
