package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
)

// BlobID returns the id that git gives some content, in the format of another hash.
func BlobID(content []byte, like string) string {
	hash := sha1.New()
	if formatOf(like) == sha256Format {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00%s", len(content), content)
	return hex.EncodeToString(hash.Sum(nil))
}

// HasBlob says that the mirror holds a file's content.
func (m *Mirror) HasBlob(ctx context.Context, id string) bool {
	lacked, err := m.missing(ctx, []string{id})
	return err == nil && len(lacked) == 0
}

// Blobs returns the ids of a tree's files, or none if it cannot be read.
func (m *Mirror) Blobs(ctx context.Context, tree string) map[string]bool {
	listed, _ := m.git(ctx, "ls-tree", "-r", "-z", tree)
	ids := map[string]bool{}
	for _, entry := range records(listed) {
		if fields := strings.Fields(entry); len(fields) > 2 {
			ids[fields[2]] = true
		}
	}
	return ids
}

// IsBinary applies git's own test to a regular file: a NUL among the first bytes.
func IsBinary(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 8000)
	n, _ := file.Read(head)
	return slices.Contains(head[:n], 0)
}
