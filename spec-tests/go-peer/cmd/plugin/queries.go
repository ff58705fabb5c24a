package main

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"

	"utility-host/go-peer/internal/pluginv1"
)

type configReport struct {
	outcome
	Config map[string]any `json:"config"`
}

func readConfig(ctx context.Context, host *grpc.ClientConn, _ []byte) (any, error) {
	response, err := pluginv1.NewHostClient(host).GetConfig(ctx, &pluginv1.GetConfigRequest{})
	return configReport{outcomeOf(err), response.GetConfig().AsMap()}, nil
}

type profilesReport struct {
	outcome
	Profiles   []map[string]string `json:"profiles"`
	NextCursor string              `json:"next_cursor"`
	HasMore    bool                `json:"has_more"`
}

func listProfiles(ctx context.Context, host *grpc.ClientConn, body []byte) (any, error) {
	var page pluginv1.Page
	if err := parseBody(body, &page); err != nil {
		return nil, err
	}
	response, err := pluginv1.NewHostClient(host).ListAgentProfiles(ctx, &pluginv1.ListAgentProfilesRequest{Page: &page})
	// The generated type's JSON would leave out empty fields.
	profiles := []map[string]string{}
	for _, profile := range response.GetProfiles() {
		profiles = append(profiles, map[string]string{
			"id":           profile.Id,
			"agent_id":     profile.AgentId,
			"display_name": profile.DisplayName,
			"name":         profile.Name,
			"model":        profile.Model,
			"mode":         profile.Mode,
		})
	}
	info := response.GetPageInfo()
	return profilesReport{outcomeOf(err), profiles, info.GetNextCursor(), info.GetHasMore()}, nil
}

// callUnknownRPC calls a method that no host has.
func callUnknownRPC(ctx context.Context, host *grpc.ClientConn, _ []byte) (any, error) {
	return outcomeOf(host.Invoke(ctx, "/kandev.plugin.v1.Host/NoSuchMethod", &emptypb.Empty{}, &emptypb.Empty{})), nil
}
