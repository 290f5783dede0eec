package jobfile

import (
	"encoding/json"
	"io"

	yamlnode "go.yaml.in/yaml/v3"

	"bisectd/internal/job"
)

// ReadPool returns the pool in a YAML file, and its name if it has one.
func ReadPool(r io.Reader) (name string, pool job.Pool, err error) {
	file, err := readFile(r, "pool", "members: [east, west]")
	if err != nil {
		return "", pool, err
	}
	document, _ := json.Marshal(file.Keys) // It was decoded from JSON.
	if pool, err = job.DecodePool(document); err != nil {
		return "", pool, err
	}
	return file.Name, pool, Locate(pool.Validate(), file.Text)
}

// FormatPool writes a pool as ReadPool reads it, with its keys in the order of the reference.
func FormatPool(pool job.Pool) (string, error) {
	document, err := json.Marshal(pool)
	if err != nil {
		return "", err
	}
	documents, err := parse(document)
	if err == nil {
		err = inBlocks(documents[0])
	}
	if err != nil {
		return "", err
	}
	return encode(documents[0])
}

// inBlocks takes JSON's brackets and needless quotes from a node and all below it.
func inBlocks(node *yamlnode.Node) error {
	if node.Tag == "!!str" {
		return node.Encode(node.Value)
	}
	node.Style = 0
	for _, child := range node.Content {
		if err := inBlocks(child); err != nil {
			return err
		}
	}
	return nil
}
