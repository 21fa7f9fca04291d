package process

import (
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// start returns once the program itself has started, so that bubblewrap's failure is never taken for the program's.
func (s *Sandbox) start(p Program) (*Running, error) {
	bubblewrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, noSandbox("bwrap is not on the PATH; install it, as with apt install bubblewrap")
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil, noSandbox(err.Error())
	}
	defer closeAll(self)
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, noSandbox(err.Error())
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "sandbox"), os.NewFile(uintptr(pair[1]), "sandbox")
	defer closeAll(ours)

	outer := s.around(p, bubblewrap)
	outer.extraFiles = []*os.File{theirs, self} // entry.Channel and entry.Binary
	running, err := outer.Start()
	closeAll(theirs)
	if err != nil {
		return nil, noSandbox(err.Error())
	}
	entered := s.receive(pair[0])
	if entered != nil {
		running.Kill()
		said, _ := running.Wait()
		return nil, noSandbox(diagnose(string(said), entered))
	}
	if failure, _ := io.ReadAll(ours); len(failure) > 0 {
		_, _ = running.Wait()
		return nil, &fs.PathError{Op: "exec", Path: p.Path, Err: syscall.Errno(failure[0])}
	}
	return running, nil
}

// receive waits for the first process's greeting, and serves on the listener that comes with it.
func (s *Sandbox) receive(channel int) error {
	control := make([]byte, syscall.CmsgSpace(4))
	n, size, _, _, err := syscall.Recvmsg(channel, make([]byte, 1), control, syscall.MSG_CMSG_CLOEXEC)
	switch {
	case errors.Is(err, syscall.EINTR):
		return s.receive(channel)
	case err != nil:
		return err
	case n == 0:
		return errors.New("bwrap ended without a word")
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if len(messages) == 0 {
		return err
	}
	sockets, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	socket := os.NewFile(uintptr(sockets[0]), "listener")
	defer closeAll(socket)
	listener, err := net.FileListener(socket)
	if err == nil {
		s.Serve(listener)
	}
	return err
}

func diagnose(stderr string, otherwise error) string {
	said := strings.Join(strings.Fields(stderr), " ")
	if said == "" {
		return otherwise.Error()
	}
	return said + "; a container, or AppArmor on Ubuntu, may forbid user namespaces: see docs/coding-agents.md"
}
