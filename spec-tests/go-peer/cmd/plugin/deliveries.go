package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"utility-host/go-peer/internal/pluginv1"
)

const noHostYet = "no host yet"

// A hostProbe calls the host and returns a report. An error means that the body was unusable.
type hostProbe func(ctx context.Context, host *grpc.ClientConn, body []byte) (report any, err error)

var hostProbes = map[string]hostProbe{
	"invoke":      invoke,
	"summarize":   summarize,
	"config":      readConfig,
	"profiles":    listProfiles,
	"unknown-rpc": callUnknownRPC,
}

// localProbes need no Host, so they answer from the first request on.
var localProbes = map[string]func(*pluginv1.WebhookRequest) *pluginv1.WebhookResponse{
	"inspect":       inspect,
	"inspect-large": inspect,
	"reply":         replyWithBytes,
	"flood":         flood,
	"crash":         crash,
}

func (p *peer) HandleWebhook(ctx context.Context, request *pluginv1.WebhookRequest) (*pluginv1.WebhookResponse, error) {
	if probe, found := hostProbes[request.WebhookKey]; found {
		return p.probeHost(ctx, probe, request.Body), nil
	}
	if probe, found := localProbes[request.WebhookKey]; found {
		return probe(request), nil
	}
	return errorReply(http.StatusNotFound, "unknown webhook"), nil
}

func (p *peer) HandleAction(ctx context.Context, request *pluginv1.PluginActionRequest) (*pluginv1.PluginActionResponse, error) {
	reply := p.probeHost(ctx, invoke, request.Body)
	return &pluginv1.PluginActionResponse{Status: reply.Status, Headers: reply.Headers, Body: reply.Body}, nil
}

func (p *peer) DeliverEvent(_ context.Context, event *pluginv1.Event) (*pluginv1.EventAck, error) {
	if p.host.Load() == nil {
		return nil, status.Error(codes.Unavailable, noHostYet)
	}
	body, err := json.Marshal(event.Payload.AsMap())
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	go func() {
		// The report is left out of the log, since an agent's text may repeat the prompt.
		if reply := p.probeHost(context.Background(), invoke, body); reply.Status != http.StatusOK {
			log.Printf("event %s has an unusable payload", event.EventId)
		}
	}()
	return &pluginv1.EventAck{}, nil
}

func (p *peer) probeHost(ctx context.Context, probe hostProbe, body []byte) *pluginv1.WebhookResponse {
	host := p.host.Load()
	if host == nil {
		return errorReply(http.StatusServiceUnavailable, noHostYet)
	}
	report, err := probe(ctx, host, body)
	if err != nil {
		return errorReply(http.StatusBadRequest, err.Error())
	}
	return jsonReply(http.StatusOK, report)
}

// parseBody leaves the target's defaults alone when the body is empty.
func parseBody(body []byte, target any) error {
	if len(body) == 0 {
		return nil
	}
	return json.Unmarshal(body, target)
}

func jsonReply(httpStatus int32, report any) *pluginv1.WebhookResponse {
	body, err := json.Marshal(report)
	if err != nil {
		return errorReply(http.StatusInternalServerError, err.Error())
	}
	headers := map[string]string{"Content-Type": "application/json"}
	return &pluginv1.WebhookResponse{Status: httpStatus, Headers: headers, Body: body}
}

func errorReply(httpStatus int32, message string) *pluginv1.WebhookResponse {
	return jsonReply(httpStatus, map[string]string{"error": message})
}
