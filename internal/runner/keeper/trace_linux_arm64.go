package keeper

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

func archCalls() map[int32][]pathArgument {
	return map[int32][]pathArgument{
		unix.SYS_FSTATAT:  {{path: 1, use: Looks}},
		unix.SYS_RENAMEAT: {{path: 1, use: Replaces}, {folder: 2, path: 3, use: Replaces}},
	}
}
