package job

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"

	"bisectd/internal/git"
	"bisectd/internal/refusal"
)

// The limits on the files that a job carries.
const (
	MaxFiles     = 10_000
	MaxFileBytes = 64 << 20
)

// File is a script, an overlay's file, a patch or a proxy, taken from the caller's folder.
type File struct {
	Role Role `json:"role" enum:"script,overlay,patch,proxy"`
	// Path lies below the root of a checkout, or is the name of a patch or a proxy.
	Path    string   `json:"path"`
	Mode    git.Mode `json:"mode" enum:"100644,100755,120000"`
	Content []byte   `json:"content"`
}

// Role says what a file is for.
type Role string

// The roles.
const (
	Script  Role = "script"
	Overlay Role = "overlay"
	Patch   Role = "patch"
	// ProxyJob holds, as JSON, the keys of the job that Causes.Proxy names.
	ProxyJob Role = "proxy"
)

// Digest returns the SHA-256 of content in hexadecimal.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// WithRole returns the files that have a role, as a recipe takes them.
func WithRole(files []File, role Role) []git.File {
	var chosen []git.File
	for _, file := range files {
		if file.Role == role {
			chosen = append(chosen, git.File{Path: file.Path, Mode: file.Mode, Content: file.Content})
		}
	}
	return chosen
}

// CheckSize refuses files that are too many or too large together.
func CheckSize(files, bytes int) error {
	if files > MaxFiles || bytes > MaxFileBytes {
		return refusal.TooLarge("files", "a job carries at most %d files and %d MiB of scripts, overlays and patches; name large data by an absolute path, or fetch it in the build",
			MaxFiles, MaxFileBytes>>20)
	}
	return nil
}

func (w Work) validateFiles() error {
	bytes := 0
	for _, file := range w.Files {
		bytes += len(file.Content)
		err := cmp.Or(
			oneOf("files", file.Role, Script, Overlay, Patch, ProxyJob),
			oneOf("files", file.Mode, git.Regular, git.Executable, git.Link),
		)
		if err == nil && file.Role != Patch && file.Role != ProxyJob {
			err = belowRoot("files", []string{file.Path})
		}
		if err != nil {
			return err
		}
	}
	return CheckSize(len(w.Files), bytes)
}
