package main

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"utility-host/go-peer/internal/pluginv1"
)

const (
	modeOld  = "old"
	modeHang = "hang"
	modeNew  = "new"

	answer = "go host answer"
)

// A call is a utility call that reached a handler.
type call struct {
	RPC       string `json:"rpc"`
	Prompt    string `json:"prompt"`
	ProfileID string `json:"profile_id"`
}

type hostService struct {
	pluginv1.UnimplementedHostServer
	mode   string
	config *structpb.Struct

	wasCalled atomic.Bool
	mutex     sync.Mutex
	calls     []call
}

func (s *hostService) newServer(options []grpc.ServerOption) *grpc.Server {
	description := pluginv1.Host_ServiceDesc
	if s.mode == modeOld {
		// With the method absent, the refusal is grpc-go's own, as on a real old host.
		description.Methods = slices.DeleteFunc(slices.Clone(description.Methods), func(method grpc.MethodDesc) bool {
			return method.MethodName == "InvokeUtilityAgentWithOptions"
		})
	}
	server := grpc.NewServer(append(options, grpc.UnaryInterceptor(s.noteCall))...)
	server.RegisterService(&description, s)
	return server
}

func (s *hostService) noteCall(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	s.wasCalled.Store(true)
	return handle(ctx, request)
}

func (s *hostService) GetConfig(context.Context, *pluginv1.GetConfigRequest) (*pluginv1.GetConfigResponse, error) {
	return &pluginv1.GetConfigResponse{Config: s.config}, nil
}

func (s *hostService) InvokeUtilityAgent(ctx context.Context, request *pluginv1.InvokeUtilityAgentRequest) (*pluginv1.InvokeUtilityAgentResponse, error) {
	return s.complete(ctx, call{RPC: "old", Prompt: request.Prompt})
}

func (s *hostService) InvokeUtilityAgentWithOptions(ctx context.Context, request *pluginv1.InvokeUtilityAgentWithOptionsRequest) (*pluginv1.InvokeUtilityAgentResponse, error) {
	return s.complete(ctx, call{RPC: "new", Prompt: request.Prompt, ProfileID: request.ProfileId})
}

func (s *hostService) complete(ctx context.Context, received call) (*pluginv1.InvokeUtilityAgentResponse, error) {
	s.mutex.Lock()
	s.calls = append(s.calls, received)
	s.mutex.Unlock()
	if s.mode == modeHang {
		<-ctx.Done()
		return nil, status.FromContextError(ctx.Err()).Err()
	}
	return &pluginv1.InvokeUtilityAgentResponse{Text: answer}, nil
}

func (s *hostService) recordedCalls() []call {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return append([]call{}, s.calls...)
}
