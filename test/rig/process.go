package rig

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Binary is the path of the service that Main has built.
var Binary string

// Main is a suite's TestMain. It builds the binary, with the race detector if the suite has it.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "indexer-test")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	Binary = filepath.Join(dir, "indexer")
	var flags []string
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		flags = append(flags, "-race")
	}
	if err := Build(Binary, flags...); err != nil {
		panic(err)
	}
	m.Run()
}

// Build builds the service.
func Build(path string, flags ...string) error {
	args := slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{"indexer/cmd/indexer"})
	if out, err := exec.CommandContext(context.Background(), "go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("build the service: %w\n%s", err, out)
	}
	return nil
}

// A Process is one run of a program. It is killed when the test ends.
type Process struct {
	URL string
	// Token is sent with every request, unless it is empty.
	Token string

	t      testing.TB
	cmd    *exec.Cmd
	output string
	exited chan struct{}
}

// Run starts the binary in a directory, with no variables but these.
func Run(t testing.TB, dir string, env map[string]string, args ...string) *Process {
	t.Helper()
	return Exec(t, dir, env, Binary, args...)
}

// Exec is Run for any program.
func Exec(t testing.TB, dir string, env map[string]string, program string, args ...string) *Process {
	t.Helper()
	return launch(t, dir, env, "", program, args...)
}

func launch(t testing.TB, dir string, env map[string]string, input, program string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.CommandContext(t.Context(), program, args...), exited: make(chan struct{})}
	if input != "" {
		p.cmd.Stdin = strings.NewReader(input)
	}
	p.cmd.Dir, p.cmd.Env = dir, []string{"GORACE=atexit_sleep_ms=0"}
	for name, value := range env {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = output.Close() }()
	p.output, p.cmd.Stdout, p.cmd.Stderr = output.Name(), output, output
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Wait reads the exit code.
	}()
	t.Cleanup(func() {
		<-p.exited
		log := p.Log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Error("the service raced or panicked")
		}
		if t.Failed() {
			t.Logf("the end of process %d's output:\n%s", p.PID(), log[max(0, len(log)-6000):])
		}
	})
	return p
}

// Start starts a replica, and waits until it is ready and every pipeline is in its group.
func (r *Rig) Start() *Process {
	r.t.Helper()
	p := r.Launch()
	p.AwaitReady()
	for name, value := range r.Env {
		code, isPipeline := regexp.QuoteMeta(strconv.Quote(value)), pipelineName.MatchString(name)
		// An index that is still being created cannot be searched.
		if isPipeline || strings.HasSuffix(name, "_CODE") {
			p.AwaitLog(`"msg":"[a-z ]+ ready","repository":` + code)
		}
		// /ready does not wait for pipelines, and one that starts at the latest offset skips what comes before it has joined.
		if isPipeline {
			p.AwaitLog(`"msg":"joined the consumer group","pipeline":` + code)
		}
	}
	return p
}

// Launch starts a replica, and waits only until it listens.
func (r *Rig) Launch() *Process {
	r.t.Helper()
	p := Run(r.t, r.t.TempDir(), r.Env)
	p.URL = "http://" + p.AwaitLog(`"address":"([^"]+)"`)[1]
	p.Token = r.Env["MAESTRO_SERVER_API_TOKEN"]
	return p
}

// Command runs a subcommand with the rig's configuration, and returns its exit code and output.
func (r *Rig) Command(args ...string) (code int, output string) {
	r.t.Helper()
	return r.Feed("", args...)
}

// Feed is Command with a text on standard input.
func (r *Rig) Feed(input string, args ...string) (code int, output string) {
	r.t.Helper()
	p := launch(r.t, r.t.TempDir(), r.Env, input, Binary, args...)
	return p.Wait().ExitCode(), p.Log()
}

// AwaitReady waits until /ready answers 200, and no dependency is being waited for.
func (p *Process) AwaitReady() {
	p.t.Helper()
	Eventually(p.t, func() error {
		if status, body := p.Call("GET", "/ready", ""); status != http.StatusOK || strings.Contains(body, "waitingFor") {
			return errors.New("not ready: " + body)
		}
		return nil
	})
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns all output so far.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.output)
	if err != nil {
		p.t.Error(err)
	}
	return string(text)
}

// Logged returns an error unless the output so far has a text in it.
func (p *Process) Logged(text string) error {
	if !strings.Contains(p.Log(), text) {
		return fmt.Errorf("the output has no %q", text)
	}
	return nil
}

// AwaitLog waits for output that matches a regular expression, and returns its groups.
func (p *Process) AwaitLog(pattern string) (match []string) {
	p.t.Helper()
	expression := regexp.MustCompile(pattern)
	Eventually(p.t, func() error {
		gone := p.hasExited()
		if match = expression.FindStringSubmatch(p.Log()); match != nil {
			return nil
		}
		if gone {
			p.t.Fatalf("the process has ended without printing %q", pattern)
		}
		return fmt.Errorf("no output matches %q", pattern)
	})
	return match
}

// Call makes an HTTP request, and holds the reply against the OpenAPI file. A header is given as its name and its value.
func (p *Process) Call(method, path, body string, header ...string) (status int, reply string) {
	p.t.Helper()
	if p.Token != "" {
		header = append([]string{"Authorization", "Bearer " + p.Token}, header...)
	}
	response, reply, err := exchange(http.DefaultClient, method, p.URL+path, body, header...) //nolint:bodyclose // exchange has.
	if err != nil {
		p.t.Fatal(err)
	}
	if err := checkContract(response, reply); err != nil {
		p.t.Errorf("%s %s answered %d %.500s\nwhich differs from the OpenAPI file: %.500s", method, path, response.StatusCode, reply, err)
	}
	return response.StatusCode, reply
}

// Want makes a request without a body, checks its status and returns its reply.
func (p *Process) Want(want int, method, path string) string {
	p.t.Helper()
	status, reply := p.Call(method, path, "")
	if status != want {
		p.t.Fatalf("%s %s: %d %s, want %d", method, path, status, reply, want)
	}
	return reply
}

// Signal sends a signal.
func (p *Process) Signal(signal syscall.Signal) {
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Errorf("send %v to process %d: %v", signal, p.PID(), err)
	}
}

// Kill ends the process without warning.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop asks the process to stop, and checks that it does so cleanly.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	if code := p.Wait().ExitCode(); code != 0 {
		p.t.Errorf("exit code %d after SIGTERM", code)
	}
}

// Wait waits for the process's end.
func (p *Process) Wait() *os.ProcessState {
	p.t.Helper()
	Eventually(p.t, func() error {
		if !p.hasExited() {
			return errors.New("the process is still running")
		}
		return nil
	})
	return p.cmd.ProcessState
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}
