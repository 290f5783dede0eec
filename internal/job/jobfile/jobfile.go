// Package jobfile reads a job as people keep it: a YAML file, and the scripts,
// overlays and patches beside it.
package jobfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"sigs.k8s.io/yaml"

	"bisectd/internal/job"
	"bisectd/internal/refusal"
)

// maxBytes is the largest job file.
const maxBytes = 1 << 20

// File is a job's or a pool's file.
type File struct {
	// Name is empty if the file gives none, and is not among the keys.
	Name string
	Keys job.Overrides
	// Text is the file as valid YAML in UTF-8, with plain line ends.
	Text string
}

// Read reads a job's file.
func Read(r io.Reader) (File, error) {
	file, err := readFile(r, "job", "command: [./bench.sh]")
	if err == nil {
		_, err = job.Default().With(file.Keys)
	}
	return file, Locate(err, file.Text)
}

func readFile(r io.Reader, what, example string) (File, error) {
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(r, maxBytes+1), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return File{}, err
	}
	if len(text) > maxBytes {
		return File{}, refusal.TooLarge("", "a %s file may hold %d MiB; move long commands into scripts", what, maxBytes>>20)
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	documents, err := toJSON(text)
	if err != nil {
		text = quoteBare(text)
		documents, err = toJSON(text)
	}
	if err != nil {
		cause := strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " ")
		if strings.ContainsAny(string(text), "\t\u00a0") {
			cause += "; it holds a tab or a no-break space, and YAML indents and separates only with plain spaces"
		}
		return File{}, refusal.Invalid("", "the %s is not valid YAML: %s", what, cause)
	}
	file := File{Keys: job.Overrides{}, Text: string(text)}
	for i, document := range documents {
		var keys job.Overrides
		if json.Unmarshal(document, &keys) != nil && i > 0 {
			return File{}, refusal.Invalid("", "the %s has no keys after a --- line; write one on each line, such as: %s", what, example)
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if _, twice := file.Keys[key]; twice {
				return File{}, refusal.Invalid(key, "%.60s is given both before and after a --- line; a file holds one %s, so give it once, or give each its own file", key, what)
			}
			file.Keys[key] = keys[key]
		}
		if keys == nil && string(document) != "null" {
			break
		}
	}
	if len(file.Keys) == 0 {
		return File{}, refusal.Invalid("", "the %s has no keys; write one on each line, such as: %s", what, example)
	}
	if raw, ok := file.Keys["name"]; ok {
		// YAML reads 1.10 as 1.1, and 010 as 8.
		if json.Unmarshal(raw, &file.Name) != nil {
			return File{}, refusal.Invalid("name", "name cannot be %.60s; give text, in quotes if need be", raw)
		}
		delete(file.Keys, "name")
		return file, job.ValidateName("name", file.Name)
	}
	return file, nil
}

// bareValue matches a key whose value starts as none may in YAML, such as @daily or */5 * * * *, and a comment after it.
var bareValue = regexp.MustCompile(`(?m)^([a-z_]+: +)(@.*?|\*|\*[^\w\n-].*?)( +#.*| *)$`)

// quoteBare puts such values in quotes, since they can mean nothing but text.
func quoteBare(text []byte) []byte {
	return bareValue.ReplaceAllFunc(text, func(line []byte) []byte {
		parts := bareValue.FindStringSubmatch(string(line))
		return []byte(parts[1] + "'" + strings.ReplaceAll(strings.TrimSpace(parts[2]), "'", "''") + "'" + parts[3])
	})
}

// Locate adds to the refusal of a key the line on which a file gives it. Any other error stays as it is.
func Locate(err error, text string) error {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok || refused.Field == "" {
		return err
	}
	documents, _ := parse([]byte(text)) // What is no YAML has no key.
	for _, document := range documents {
		if top := document.Content[0]; top.Kind == yamlnode.MappingNode && keyAt(top, refused.Field) >= 0 {
			line := top.Content[keyAt(top, refused.Field)].Line
			return &refusal.Error{Kind: refused.Kind, Field: refused.Field, Message: fmt.Sprintf("line %d: %v", line, err)}
		}
	}
	return err
}

// toJSON converts each of the documents that --- lines part.
func toJSON(text []byte) ([][]byte, error) {
	first, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, err
	}
	nodes, err := parse(text)
	if err != nil {
		return nil, err
	}
	documents := [][]byte{first}
	for _, node := range nodes[min(1, len(nodes)):] {
		document, err := yamlnode.Marshal(node)
		if err == nil {
			document, err = yaml.YAMLToJSONStrict(document)
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

// parse returns a text's documents with their comments.
func parse(text []byte) (documents []*yamlnode.Node, err error) {
	for decoder := yamlnode.NewDecoder(bytes.NewReader(text)); ; {
		var document yamlnode.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, &document)
	}
}

// Text returns a job as it was typed, or else as Format writes it.
func Text(typed string, spec job.Spec) (string, error) {
	if typed != "" {
		return typed, nil
	}
	text, err := Format(spec)
	return string(text), err
}

// Format writes the keys that differ from their defaults, in the order of the reference.
func Format(spec job.Spec) ([]byte, error) {
	keys := spec.Overrides()
	var text []byte
	for _, key := range job.Keys() {
		if value, ok := keys[key.Name]; ok {
			line, err := yaml.Marshal(job.Overrides{key.Name: value})
			if err != nil {
				return nil, err
			}
			text = append(text, line...)
		}
	}
	return text, nil
}
