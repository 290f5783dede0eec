package jobfile

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"

	"bisectd/internal/job"
)

// shortestSecret is the least length of a secret that is masked in comments. A shorter one may be a word.
const shortestSecret = 6

// Rewrite returns a job's file so that it says what spec does, with its secrets masked. It keeps
// the comments, and where nothing had to change, the text as it is. Without a text it returns none.
func Rewrite(text, name string, spec job.Spec) (string, error) {
	if text == "" {
		return "", nil
	}
	file, err := Read(strings.NewReader(text))
	if err != nil {
		return "", err
	}
	documents, err := parse([]byte(file.Text))
	if err != nil {
		return "", err
	}
	shown := spec.Redacted()
	changes := differences(file.Keys, shown)
	if file.Name != "" && file.Name != name {
		changes.Set("name", name)
	}
	changed := len(changes) > 0
	secrets := slices.Concat(spec.Secrets(), spec.Credentials())
	for _, hook := range spec.Notify {
		if hook.Shown() != hook.URL {
			secrets = append(secrets, hook.URL)
		}
	}
	for _, document := range documents {
		changed = maskComments(document, secrets) || changed
	}
	if !changed {
		return file.Text, nil
	}
	if err := apply(documents, changes); err != nil {
		return "", err
	}
	written, err := encode(documents...)
	if err != nil {
		return "", err
	}
	// An alias or a merge may have carried a change to another key.
	if again, err := Read(strings.NewReader(written)); err == nil && len(differences(again.Keys, shown)) == 0 {
		return written, nil
	}
	keys, err := Format(shown)
	return comments(documents) + string(keys), err
}

// Named returns a job's text with its name in it, and as one document, which is all that most programs read.
func Named(text, name string) (string, error) {
	documents, err := parse([]byte(text))
	if err != nil {
		return "", err
	}
	whole := &yamlnode.Node{Kind: yamlnode.MappingNode}
	for _, document := range documents {
		top := document.Content[0]
		whole.Content, top.Content = append(whole.Content, top.Content...), nil
	}
	if keyAt(whole, "name") < 0 {
		key, value := &yamlnode.Node{Kind: yamlnode.ScalarNode, Value: "name"}, &yamlnode.Node{Kind: yamlnode.ScalarNode, Value: name, Style: yamlnode.DoubleQuotedStyle}
		whole.Content = slices.Insert(whole.Content, 0, key, value)
	}
	keys, err := encode(whole)
	// What is left in the documents are the comments that belong to no key.
	return comments(documents) + keys, err
}

func encode(documents ...*yamlnode.Node) (string, error) {
	var written strings.Builder
	encoder := yamlnode.NewEncoder(&written)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return "", err
		}
	}
	err := encoder.Close()
	return written.String(), err
}

// differences returns the keys of a spec that a file gives otherwise, with nil for a default.
func differences(keys job.Overrides, spec job.Spec) job.Overrides {
	said, _ := job.Default().With(keys) // Read has done this.
	has, wants, changes := said.Overrides(), spec.Overrides(), job.Overrides{}
	for _, key := range job.Keys() {
		if !bytes.Equal(has[key.Name], wants[key.Name]) {
			changes[key.Name] = wants[key.Name]
		}
	}
	return changes
}

// apply changes keys where they stand, and adds the others at the end.
func apply(documents []*yamlnode.Node, changes job.Overrides) error {
	var maps []*yamlnode.Node
	for _, document := range documents {
		if top := document.Content[0]; top.Kind == yamlnode.MappingNode {
			maps = append(maps, top)
		}
	}
	defaults := job.Default()
	for _, key := range append([]job.Key{{Name: "name"}}, job.Keys()...) {
		raw, changed := changes[key.Name]
		if !changed {
			continue
		}
		holder := maps[len(maps)-1]
		if at := slices.IndexFunc(maps, func(m *yamlnode.Node) bool { return keyAt(m, key.Name) >= 0 }); at >= 0 {
			holder = maps[at]
		}
		if raw == nil {
			// A key that is back at its default goes, unless a comment would go with it.
			if at := keyAt(holder, key.Name); at >= 0 && comments(holder.Content[at:at+2]) == "" {
				holder.Content = slices.Delete(holder.Content, at, at+2)
				continue
			}
			raw, _ = json.Marshal(key.In(&defaults).Interface()) // No key has a type that can fail.
		}
		var value any
		if err := yamlnode.Unmarshal(raw, &value); err != nil {
			return err
		}
		if err := setKey(holder, key.Name, value); err != nil {
			return err
		}
	}
	return nil
}

// keyAt returns where a mapping holds a key, whose value follows it, or -1.
func keyAt(mapping *yamlnode.Node, name string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return i
		}
	}
	return -1
}

func setKey(mapping *yamlnode.Node, name string, value any) error {
	at := keyAt(mapping, name)
	if at < 0 {
		at, mapping.Content = len(mapping.Content), append(mapping.Content, &yamlnode.Node{Kind: yamlnode.ScalarNode, Value: name}, &yamlnode.Node{})
	}
	return set(mapping.Content[at+1], value)
}

// set gives a node a value, and replaces no more of it than it must.
func set(node *yamlnode.Node, value any) error {
	var had any
	if node.Kind != 0 && node.Decode(&had) == nil && reflect.DeepEqual(had, value) {
		return nil
	}
	switch value := value.(type) {
	case []any:
		if node.Kind == yamlnode.SequenceNode {
			return setItems(node, value)
		}
	case map[string]any:
		if had, _ := had.(map[string]any); node.Kind == yamlnode.MappingNode && len(had) == len(value) {
			return setKeys(node, value)
		}
	}
	before := *node
	if hook, short := value.(map[string]any); short && len(hook) == 1 && hook["url"] != nil && node.Kind == yamlnode.ScalarNode {
		value = hook["url"] // A hook that was typed as its URL alone stays so.
	}
	if err := node.Encode(value); err != nil {
		return err
	}
	node.Anchor, node.HeadComment, node.LineComment, node.FootComment = before.Anchor, before.HeadComment, before.LineComment, before.FootComment
	if node.Kind != yamlnode.ScalarNode && node.LineComment != "" {
		node.Style = yamlnode.FlowStyle // Only a value on one line can have a comment after it.
	}
	return nil
}

func setItems(list *yamlnode.Node, items []any) error {
	list.Content = list.Content[:min(len(list.Content), len(items))]
	for i, item := range items {
		if i == len(list.Content) {
			list.Content = append(list.Content, &yamlnode.Node{})
		}
		if err := set(list.Content[i], item); err != nil {
			return err
		}
	}
	return nil
}

func setKeys(mapping *yamlnode.Node, keys map[string]any) error {
	for name, value := range keys {
		if err := setKey(mapping, name, value); err != nil {
			return err
		}
	}
	return nil
}

// eachComment visits the comments of a node and of all below it.
func eachComment(node *yamlnode.Node, visit func(comment *string)) {
	visit(&node.HeadComment)
	visit(&node.LineComment)
	for _, child := range node.Content {
		eachComment(child, visit)
	}
	visit(&node.FootComment)
}

func maskComments(document *yamlnode.Node, secrets []string) (changed bool) {
	eachComment(document, func(comment *string) {
		for _, secret := range secrets {
			if len(secret) >= shortestSecret && strings.Contains(*comment, secret) {
				*comment, changed = strings.ReplaceAll(*comment, secret, job.Masked), true
			}
		}
	})
	return changed
}

func comments(nodes []*yamlnode.Node) string {
	var all strings.Builder
	for _, node := range nodes {
		eachComment(node, func(comment *string) {
			if *comment != "" {
				all.WriteString(*comment + "\n")
			}
		})
	}
	return all.String()
}
