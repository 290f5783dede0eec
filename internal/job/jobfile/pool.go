package jobfile

import (
	"encoding/json"
	"io"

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
	return file.Name, pool, pool.Validate()
}
