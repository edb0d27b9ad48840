package workflowtest

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

const (
	command  = "wkflow-runner"
	stopTime = 10 * time.Second // from an interrupt to a kill
)

// serve runs "wkflow-runner serve" until the test ends, and returns its URL.
func serve(t testing.TB, args []string) string {
	t.Helper()
	noteInputs(args)
	log, err := os.Create(filepath.Join(t.TempDir(), "runner.log"))
	if err != nil {
		t.Fatalf("workflowtest: %v", err)
	}
	t.Cleanup(func() { log.Close() })

	// Not t.Context, which ends before the clean-ups that still need the runner.
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, command, append([]string{"serve"}, args...)...)
	cmd.Stderr = log
	cmd.WaitDelay = stopTime
	cmd.Cancel = func() error {
		if cmd.Process.Signal(os.Interrupt) != nil {
			return cmd.Process.Kill() // Windows has no interrupt
		}
		return nil
	}

	firstLine := make(chan string, 1)
	ended := make(chan error, 1)
	go func() { ended <- run(cmd, firstLine, log) }()
	t.Cleanup(func() {
		t.Helper()
		stop()
		<-ended
		if text, _ := os.ReadFile(log.Name()); t.Failed() && len(text) > 0 {
			t.Logf("the log of %s:\n%s", command, text)
		}
	})

	select {
	case line := <-firstLine:
		if url, ok := strings.CutPrefix(line, "listening on "); ok {
			return strings.TrimSpace(url)
		}
		t.Fatalf("workflowtest: %s began with %q, not with its URL", command, line)
	case err := <-ended:
		close(ended)
		if cmd.Process == nil {
			t.Fatalf("workflowtest: %v\nInstall it from a checkout of wkflow with: pip install \".[runner]\"", err)
		}
		t.Fatalf("workflowtest: %s did not start: %v", command, cmd.ProcessState)
	case <-time.After(patience):
		t.Fatalf("workflowtest: %s did not start in %v", command, patience)
	}
	return ""
}

// noteInputs looks at each file that args may name. "go test" sees only what the
// test's own process reads, and would keep a cached result after a rebuild.
func noteInputs(args []string) {
	for _, arg := range args {
		for more := true; more; _, arg, more = strings.Cut(arg, "=") {
			os.Stat(arg)
		}
	}
}

// run runs cmd, and passes on its first line of output and then the rest.
func run(cmd *exec.Cmd, firstLine chan<- string, rest io.Writer) error {
	// Linux ties a child to the thread that started it, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	endWithParent(cmd)

	reader, writer := io.Pipe()
	defer writer.Close()
	cmd.Stdout = writer
	go func() {
		output := bufio.NewReader(reader)
		if line, err := output.ReadString('\n'); err == nil {
			firstLine <- line
		}
		io.Copy(rest, output)
	}()
	return cmd.Run()
}
