package git

import "slices"

// LacksParents says that a commit lies at the edge of a shallow clone.
func (m *Mirror) LacksParents(hash string) bool { return slices.Contains(m.shallowEdge(), hash) }
