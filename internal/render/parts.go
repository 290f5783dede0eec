package render

import "fmt"

// withOnly says how much of its commit a run had.
func withOnly(hunks, files int) string {
	switch hunks {
	case 0:
		return "with none of its changes"
	case files:
		return fmt.Sprintf("with %d of its files", files)
	}
	return fmt.Sprintf("with %s in %d of its files", Count(hunks, "hunk"), files)
}
