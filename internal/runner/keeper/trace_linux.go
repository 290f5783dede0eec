package keeper

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A seccomp filter holds each system call that names a path until the keeper's parent has seen it. That takes no
// privilege and no debugger, and holds for static programs too. The filter refuses nothing.

// pathArgument is where a system call has a path, and what it does with that.
type pathArgument struct {
	// folder is the argument that a relative path starts from, or noFolder.
	folder, path int
	// use is 0 for a call that opens, whose next argument is its flags or, with indirect, points to them.
	use      Use
	indirect bool
}

const noFolder = -1

func tracedCalls() map[int32][]pathArgument {
	calls := map[int32][]pathArgument{
		unix.SYS_OPENAT:     {{path: 1}},
		unix.SYS_OPENAT2:    {{path: 1, indirect: true}},
		unix.SYS_EXECVE:     {{folder: noFolder, use: Reads}},
		unix.SYS_STATX:      {{path: 1, use: Looks}},
		unix.SYS_FACCESSAT:  {{path: 1, use: Looks}},
		unix.SYS_FACCESSAT2: {{path: 1, use: Looks}},
		unix.SYS_UNLINKAT:   {{path: 1, use: Replaces}},
		unix.SYS_RENAMEAT2:  {{path: 1, use: Replaces}, {folder: 2, path: 3, use: Replaces}},
	}
	maps.Copy(calls, archCalls())
	return calls
}

// startTracing filters this thread, and so the programs that it starts, and sends the listener to the parent.
func startTracing() error {
	if auditArch == 0 {
		return errors.ErrUnsupported
	}
	runtime.LockOSThread() // The runtime then starts no further thread from this one.
	const numberAt, archAt = 0, 4
	numbers := slices.Sorted(maps.Keys(tracedCalls()))
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: archAt},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jf: uint8(len(numbers) + 1)},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: numberAt},
	}
	for i, number := range numbers {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(number), Jt: uint8(len(numbers) - i)})
	}
	filter = append(filter,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	install := func() (uintptr, syscall.Errno) {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	listener, errno := install()
	if errno == unix.EACCES && unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == nil {
		listener, errno = install()
	}
	if errno != 0 {
		return os.NewSyscallError("seccomp", errno)
	}
	defer unix.Close(int(listener))
	if resume(listener, 0) == unix.EINVAL {
		return errors.New("tracing needs Linux 5.5")
	}
	return os.NewSyscallError("sendmsg", syscall.Sendmsg(outputsFD, []byte{0}, syscall.UnixRights(int(listener)), nil, 0))
}

// heldCall is the kernel's seccomp_notif.
type heldCall struct {
	id        uint64
	thread, _ uint32
	number    int32
	_         uint32
	_         uint64
	arguments [6]uint64
}

// resume lets a held call go on as it was made.
func resume(listener uintptr, id uint64) syscall.Errno {
	response := struct {
		id, _    uint64
		_, flags uint32
	}{id: id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&response)))
	return errno
}

// serveTrace tells of each path before it is used, until the listener is closed or its programs have ended.
func serveTrace(listener *os.File, onPath func(string, Use)) {
	conn, err := listener.SyscallConn()
	if err != nil {
		return
	}
	calls := tracedCalls()
	_ = conn.Read(func(fd uintptr) (over bool) { // Its error is the close.
		for {
			// Receiving blocks whatever the descriptor's mode.
			ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(ready, 0); errors.Is(err, unix.EINTR) {
				continue
			} else if ready[0].Revents&unix.POLLIN == 0 {
				return ready[0].Revents != 0
			}
			var call heldCall
			if _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
				continue // A signal took the call back.
			}
			// A look at one path may wait for a traced program, such as one that serves a file system.
			go func() {
				for _, argument := range calls[call.number] {
					if path := call.path(argument); path != "" {
						onPath(path, call.use(argument))
					}
				}
				_ = conn.Control(func(fd uintptr) { _ = resume(fd, call.id) }) // A close or a signal has let it go.
			}()
		}
	})
}

// memory returns what can be read at an address of the caller's.
func (c heldCall) memory(address uint64, size int) []byte {
	file, err := os.Open(fmt.Sprintf("/proc/%d/mem", c.thread))
	if err != nil {
		return nil
	}
	defer file.Close()
	content := make([]byte, size)
	n, _ := file.ReadAt(content, int64(address))
	return content[:n]
}

// path is absolute, or else empty.
func (c heldCall) path(a pathArgument) string {
	name, _, _ := bytes.Cut(c.memory(c.arguments[a.path], unix.PathMax), []byte{0})
	if len(name) == 0 || name[0] == '/' {
		return string(name)
	}
	link := fmt.Sprintf("/proc/%d/cwd", c.thread)
	if a.folder != noFolder && int32(c.arguments[a.folder]) != unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/fd/%d", c.thread, int32(c.arguments[a.folder]))
	}
	if folder, _ := os.Readlink(link); strings.HasPrefix(folder, "/") {
		return folder + "/" + string(name)
	}
	return ""
}

func (c heldCall) use(a pathArgument) Use {
	if a.use != 0 {
		return a.use
	}
	flags := c.arguments[a.path+1]
	if a.indirect {
		_, _ = binary.Decode(c.memory(flags, 8), binary.NativeEndian, &flags) // Otherwise the call fails.
	}
	switch mode := flags & unix.O_ACCMODE; {
	case flags&unix.O_PATH != 0:
		return Looks
	case flags&unix.O_TRUNC != 0:
		return Replaces
	case mode == unix.O_RDONLY:
		return Reads
	case mode == unix.O_RDWR:
		return Reads | Writes
	}
	return Writes
}
