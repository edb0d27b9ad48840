package workflowtest

import (
	"os/exec"
	"syscall"
)

// endWithParent covers a test binary that dies with no clean-up, as it does when
// "go test" times out.
func endWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
