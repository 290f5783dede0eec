package keeper

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

func archCalls() map[int32][]pathArgument {
	return map[int32][]pathArgument{
		unix.SYS_OPEN:       {{folder: noFolder}},
		unix.SYS_STAT:       {{folder: noFolder, use: Looks}},
		unix.SYS_LSTAT:      {{folder: noFolder, use: Looks}},
		unix.SYS_ACCESS:     {{folder: noFolder, use: Looks}},
		unix.SYS_NEWFSTATAT: {{path: 1, use: Looks}},
		unix.SYS_UNLINK:     {{folder: noFolder, use: Replaces}},
		unix.SYS_RENAME:     {{folder: noFolder, use: Replaces}, {folder: noFolder, path: 1, use: Replaces}},
		unix.SYS_RENAMEAT:   {{path: 1, use: Replaces}, {folder: 2, path: 3, use: Replaces}},
	}
}
