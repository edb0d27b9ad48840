//go:build !linux

package workflowtest

import "os/exec"

// endWithParent does nothing: it takes Linux's parent-death signal.
func endWithParent(*exec.Cmd) {}
