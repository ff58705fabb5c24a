package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	maxRunning = 4
	maxWaiting = 1024
)

// Runner gives each call an agent process of its own, a few at a time.
type Runner struct {
	resolver Resolver
	log      *slog.Logger
	admitted chan struct{} // an element for each call that runs or waits
	slots    chan struct{} // an element for each call that runs
}

func NewRunner(resolver Resolver, log *slog.Logger) *Runner {
	return &Runner{
		resolver: resolver,
		log:      log,
		admitted: make(chan struct{}, maxRunning+maxWaiting),
		slots:    make(chan struct{}, maxRunning),
	}
}

// Run waits for a slot, and returns the answer of that profile's agent.
func (r *Runner) Run(ctx context.Context, profileID, prompt string) (string, error) {
	if prompt == "" {
		return "", status.Error(codes.InvalidArgument, "the prompt is empty")
	}
	select {
	case r.admitted <- struct{}{}:
		defer func() { <-r.admitted }()
	default:
		return "", status.Error(codes.ResourceExhausted, "too many calls are waiting")
	}
	select {
	case r.slots <- struct{}{}:
		defer func() { <-r.slots }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// The profile may have been edited, disabled or deleted during the wait.
	profile, err := r.resolver.EligibleProfile(ctx, profileID)
	if err != nil {
		return "", err
	}
	r.log.Info("agent starting", "profile", profile.ID)
	text, err := runAgent(ctx, profile, prompt)
	if err != nil {
		return "", fmt.Errorf("run the agent: %w", err)
	}
	return text, nil
}

// runAgent starts the agent in an empty folder. Neither outlasts the call.
func runAgent(ctx context.Context, profile Profile, prompt string) (string, error) {
	dir, err := os.MkdirTemp("", "utility-call-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// The agent's standard error is dropped, since it may quote the prompt.
	command := exec.CommandContext(ctx, profile.Command)
	command.Dir = dir
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Env = command.Environ()
	for name, value := range profile.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	// Not StdoutPipe, which Wait would close before the agent's last lines are read.
	output, agentOutput, err := os.Pipe()
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { output.Close() })
	command.Stdout = agentOutput
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	agentOutput.Close()
	if err != nil {
		return "", err
	}

	// The end of ctx kills the agent. However it ends, the rest of its group follows.
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		_ = command.Wait()
		_ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL)
	}()
	text, err := NewACPClient(output, input).Complete(dir, profile.Model, prompt)
	cancel()
	<-gone
	return text, err
}
