package postgres

import "os/exec"

// macOS has neither user namespaces nor nss_wrapper.
func (launch) waysToLendName() []func(*exec.Cmd) error { return nil }
