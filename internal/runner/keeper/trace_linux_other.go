//go:build linux && !amd64 && !arm64

package keeper

const auditArch = 0

func archCalls() map[int32][]pathArgument { return nil }
