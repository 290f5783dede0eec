package confine

// Weakened returns the policy of a system that lacks namespaces, or has an older Landlock.
func (p Policy) Weakened(mounts bool, landlock int) *Policy {
	p.mounts, p.landlock = p.mounts && mounts, min(p.landlock, landlock)
	return &p
}
