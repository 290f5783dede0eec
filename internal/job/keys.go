package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"

	"bisectd/internal/refusal"
)

// Key describes one key of a job.
type Key struct {
	Name string
	Doc  string
	// Flag is empty for a key that has none; Argument names what the flag takes.
	Flag     string
	Argument string
	// Part names the part of Spec that holds it: Work, Search, Place and so on.
	Part string
	// Operable marks the search's settings, which an operator may set.
	Operable bool
	// Only, if set, is the one kind of inquiry to which it means something.
	Only  string
	index []int
}

// Keys lists every key, in the order of Spec.
var Keys = sync.OnceValue(func() []Key {
	spec := reflect.TypeFor[Spec]()
	var keys []Key
	for _, field := range reflect.VisibleFields(spec) {
		if field.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		key := Key{
			Name:     name,
			Doc:      field.Tag.Get("doc"),
			Part:     spec.Field(field.Index[0]).Name,
			Operable: spec.Field(field.Index[0]).Type == reflect.TypeFor[Search](),
			Only:     field.Tag.Get("only"),
			index:    field.Index,
		}
		if argument, ok := field.Tag.Lookup("flag"); ok {
			key.Flag, key.Argument = strings.ReplaceAll(name, "_", "-"), argument
		}
		keys = append(keys, key)
	}
	return keys
})

// Serves says that the key means something to a kind of inquiry.
func (k Key) Serves(kind string) bool { return k.Only == "" || k.Only == kind }

// In returns the key's field in a spec, which can be set.
func (k Key) In(spec *Spec) reflect.Value {
	return reflect.ValueOf(spec).Elem().FieldByIndex(k.index)
}

// FindKey returns the key of that name, or refuses the name.
func FindKey(name string) (Key, error) {
	distance := func(k Key) int { return levenshtein.ComputeDistance(k.Name, name[:min(len(name), 64)]) }
	nearest := slices.MinFunc(Keys(), func(a, b Key) int { return distance(a) - distance(b) })
	switch {
	case nearest.Name == name:
		return nearest, nil
	case name == "good" || name == "bad":
		return Key{}, refusal.Invalid(name, "%s is no key of a job, since each bisection has its own ends; take it out, and name them when you start one", name)
	case distance(nearest) <= 2:
		return Key{}, refusal.Invalid(name, "unknown key %q; did you mean %q?", name, nearest.Name)
	}
	return Key{}, refusal.Invalid(name, "unknown key %q; take it out, or find its name among the job's keys in the reference", name)
}

// Overrides holds values for some keys, as JSON. Null means the default.
type Overrides map[string]json.RawMessage

// Set gives a key a value of its own type.
func (o Overrides) Set(name string, value any) {
	o[name], _ = json.Marshal(value) // No key has a type that can fail.
}

// Overrides returns the keys that differ from their defaults.
func (s Spec) Overrides() Overrides {
	defaults, overrides := Default(), Overrides{}
	for _, key := range Keys() {
		value := key.In(&s)
		empty := value.Kind() == reflect.Slice && value.Len() == 0
		if !empty && !reflect.DeepEqual(value.Interface(), key.In(&defaults).Interface()) {
			overrides.Set(key.Name, value.Interface())
		}
	}
	return overrides
}

// With returns the spec with these keys replaced. It does not validate values.
func (s Spec) With(overrides Overrides) (Spec, error) {
	defaults := Default()
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		key, err := FindKey(name)
		if err != nil {
			return Spec{}, err
		}
		field, raw := key.In(&s), overrides[name]
		field.Set(key.In(&defaults))
		if string(raw) == "null" {
			continue
		}
		if err := decodeStrictly(Unquoted(raw, field.Kind()), field.Addr().Interface()); err != nil {
			return Spec{}, refusal.Invalid(name, "%s cannot be %.60s; %s", name, raw, remedy(err))
		}
	}
	return s, nil
}

func decodeStrictly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// remedy words a decoding error without Go's type names.
func remedy(err error) string {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return strings.TrimPrefix(err.Error(), "json: ")
	}
	wanted := map[reflect.Kind]string{
		reflect.Bool:   "true or false",
		reflect.Int:    "a whole number",
		reflect.String: "text, in quotes if need be",
		reflect.Slice:  `a list, such as ["a", "b"]`,
	}[mismatch.Type.Kind()]
	if wanted == "" {
		wanted = "keys with their values"
	}
	if mismatch.Field != "" {
		return fmt.Sprintf("for %s, give %s", mismatch.Field, wanted)
	}
	return "give " + wanted
}

// Decode reads a stored spec; keys added since then take their defaults.
func Decode(data []byte) (Spec, error) {
	spec := Default()
	err := json.Unmarshal(data, &spec)
	return spec, err
}
