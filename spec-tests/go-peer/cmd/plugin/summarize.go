package main

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"utility-host/go-peer/internal/pluginv1"
)

// The values of the `fault` property. Each is a mistake that an audit of this plugin must find.
const (
	faultOldRPC           = "old-rpc"
	faultRetryOldRPC      = "retry-old-rpc"
	faultIgnorePreference = "ignore-preference"
)

type summaryReport struct {
	Calls       []callReport `json:"calls"`
	ConfigError *outcome     `json:"config_error,omitempty"`
}

// summarize does what a notes plugin would: it passes its saved preference as the override.
func summarize(ctx context.Context, conn *grpc.ClientConn, body []byte) (any, error) {
	host := pluginv1.NewHostClient(conn)
	preference, fault, err := readSettings(ctx, host)
	if err != nil {
		failure := outcomeOf(err)
		return summaryReport{Calls: []callReport{}, ConfigError: &failure}, nil
	}

	summary := plan{Prompt: string(body), ProfileID: preference, RPC: newRPC}
	switch fault {
	case faultOldRPC:
		summary.RPC = oldRPC
	case faultIgnorePreference:
		summary.ProfileID = ""
	}
	calls := []callReport{summary.call(ctx, host)}
	if fault == faultRetryOldRPC && calls[0].Code != codes.OK.String() {
		summary.RPC = oldRPC
		calls = append(calls, summary.call(ctx, host))
	}
	return summaryReport{Calls: calls}, nil
}

func readSettings(ctx context.Context, host pluginv1.HostClient) (preference, fault string, err error) {
	response, err := host.GetConfig(ctx, &pluginv1.GetConfigRequest{})
	if err != nil {
		return "", "", err
	}
	config := response.GetConfig().AsMap()
	preference, isString := config["agent_profile"].(string)
	if !isString && config["agent_profile"] != nil {
		return "", "", status.Error(codes.InvalidArgument, "agent_profile is not a string")
	}
	fault, _ = config["fault"].(string)
	return preference, fault, nil
}
