package main

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"go-host/pluginv1"
)

const callTimeout = 5 * time.Minute

// Dependencies are the parts of the host that a utility call needs.
type Dependencies struct {
	Resolver Resolver
	Runner   *Runner
}

// LateDependencies is read at each call, since plugins may start before it is set.
type LateDependencies struct {
	mutex sync.Mutex
	value *Dependencies
}

func (l *LateDependencies) Set(value *Dependencies) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.value = value
}

func (l *LateDependencies) Get() *Dependencies {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.value
}

// Service answers the calls of one plugin.
type Service struct {
	pluginv1.UnimplementedHostServer
	record       Record
	configs      ConfigReader
	dependencies *LateDependencies
	log          *slog.Logger
}

func (s *Service) GetConfig(ctx context.Context, _ *pluginv1.GetConfigRequest) (*pluginv1.GetConfigResponse, error) {
	saved, err := s.configs.Config(ctx, s.record.ID)
	if err != nil {
		return nil, s.fail(ctx, err)
	}
	config, err := structpb.NewStruct(saved)
	if err != nil {
		return nil, s.fail(ctx, err)
	}
	return &pluginv1.GetConfigResponse{Config: config}, nil
}

// InvokeUtilityAgent is the call of older plugins. It runs the default.
func (s *Service) InvokeUtilityAgent(ctx context.Context, request *pluginv1.InvokeUtilityAgentRequest) (*pluginv1.InvokeUtilityAgentResponse, error) {
	return s.invoke(ctx, request, request.Prompt, "")
}

func (s *Service) InvokeUtilityAgentWithOptions(ctx context.Context, request *pluginv1.InvokeUtilityAgentWithOptionsRequest) (*pluginv1.InvokeUtilityAgentResponse, error) {
	return s.invoke(ctx, request, request.Prompt, request.ProfileId)
}

// invoke keeps the contract's order: permission, dependencies, default, profile, runner.
func (s *Service) invoke(ctx context.Context, request proto.Message, prompt, override string) (*pluginv1.InvokeUtilityAgentResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if !s.record.Capabilities.AgentInvoke {
		return nil, s.fail(ctx, status.Error(codes.PermissionDenied, "capability 'agent_invoke' not declared"))
	}
	if hasMistypedField(request) {
		return nil, s.fail(ctx, status.Error(codes.InvalidArgument, "a field has the wrong wire type"))
	}
	dependencies := s.dependencies.Get()
	if dependencies == nil {
		return nil, s.fail(ctx, status.Error(codes.Unavailable, "the host is still starting"))
	}
	profile, err := dependencies.Resolver.Resolve(ctx, override)
	if err != nil {
		return nil, s.fail(ctx, err)
	}
	text, err := dependencies.Runner.Run(ctx, profile.ID, prompt)
	if err != nil {
		return nil, s.fail(ctx, err)
	}
	s.log.Info("call answered", "profile", profile.ID, "prompt_bytes", len(prompt), "answer_bytes", len(text))
	return &pluginv1.InvokeUtilityAgentResponse{Text: text}, nil
}

// fail logs a failure and gives it its gRPC code.
func (s *Service) fail(ctx context.Context, err error) error {
	var refusal ConfigurationError
	_, hasCode := status.FromError(err)
	switch {
	case errors.As(err, &refusal):
		// The message is not logged, since it quotes whatever the plugin sent as an ID.
		s.log.Warn("call refused", "code", codes.FailedPrecondition)
		return status.Error(codes.FailedPrecondition, refusal.Error())
	case hasCode:
	case ctx.Err() != nil:
		// The killed agent or the abandoned read is only a result of this.
		err = status.FromContextError(ctx.Err()).Err()
	default:
		err = status.Error(codes.Internal, err.Error())
	}
	s.log.Warn("call failed", "error", err)
	return err
}

// hasMistypedField finds a declared field among the unknown ones, where Go puts it if its wire type
// is wrong. An override that was dropped in this way would run the default.
func hasMistypedField(request proto.Message) bool {
	message := request.ProtoReflect()
	for unknown := message.GetUnknown(); len(unknown) > 0; {
		number, _, size := protowire.ConsumeField(unknown)
		if size < 0 || message.Descriptor().Fields().ByNumber(number) != nil {
			return true
		}
		unknown = unknown[size:]
	}
	return false
}
