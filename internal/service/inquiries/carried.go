package inquiries

import (
	"fmt"
	"strings"
)

// carriedNotes says which files the candidates got that their commits do not hold.
func (s *snapshot) carriedNotes() (notes []string) {
	if len(s.scripts) > 0 {
		notes = append(notes, fmt.Sprintf("Carried to the commits that lack them: %s.", firstFew(s.scripts)))
	}
	if len(s.Spec.Overlay) > 0 {
		notes = append(notes, fmt.Sprintf("Put on every commit as overlays: %s.", firstFew(s.Spec.Overlay)))
	}
	return append(notes, s.sparseNotes()...)
}

func firstFew(names []string) string {
	const shown = 10
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
