// Kinds is five plugins in one program, each of a kind that people have published for Kandev. It acts as the one whose
// name its executable has. The folder of that name holds the manifest and the scenario.
//
// Under the name chat it is the mock chat service that the two bots poll.
package main

import (
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"utility-host/go-peer/internal/goplugin"
	"utility-host/go-peer/internal/pluginv1"
)

// kind is what differs between the plugins. Either part may be nil.
type kind struct {
	run     func(pluginv1.HostClient)
	webhook func(context.Context, pluginv1.HostClient, *pluginv1.WebhookRequest) (status int32, body string)
}

type server struct {
	plugin.NetRPCUnsupportedPlugin
	pluginv1.UnimplementedPluginServer
	kind

	connected chan struct{}
	host      pluginv1.HostClient
}

func main() {
	name := filepath.Base(os.Args[0])
	if name == "chat" {
		if err := chat(os.Args[1], os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	kinds := map[string]kind{
		"notes":      {webhook: notes},
		"brainstorm": {webhook: (&brainstorm{}).handle},
		"mindmap":    {webhook: (&mindMap{}).handle},
		"bot":        {run: pollChat},
		"fork":       {webhook: scanChat},
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: goplugin.Handshake,
		Plugins:         plugin.PluginSet{goplugin.Name: &server{kind: kinds[name], connected: make(chan struct{})}},
		GRPCServer:      plugin.DefaultGRPCServer,
	})
}

func (s *server) GRPCServer(broker *plugin.GRPCBroker, server *grpc.Server) error {
	pluginv1.RegisterPluginServer(server, s)
	go func() {
		conn, err := broker.Dial(goplugin.HostBrokerID)
		if err != nil {
			log.Fatalf("cannot reach the host: %v", err)
		}
		conn.Connect()
		s.host = pluginv1.NewHostClient(conn)
		close(s.connected)
		if s.run != nil {
			s.run(s.host)
		}
	}()
	return nil
}

func (s *server) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.New("this program is a plugin, not a host")
}

func (s *server) HandleWebhook(ctx context.Context, request *pluginv1.WebhookRequest) (*pluginv1.WebhookResponse, error) {
	<-s.connected
	if s.webhook == nil {
		return &pluginv1.WebhookResponse{Status: http.StatusNotFound}, nil
	}
	status, body := s.webhook(ctx, s.host, request)
	return &pluginv1.WebhookResponse{Status: status, Body: []byte(body)}, nil
}

// settings holds the properties of all the kinds.
type settings struct{ profile, chatURL string }

func readSettings(ctx context.Context, host pluginv1.HostClient) (settings, error) {
	reply, err := host.GetConfig(ctx, &pluginv1.GetConfigRequest{})
	config := reply.GetConfig().AsMap()
	profile, isText := config["agent_profile"].(string)
	if !isText && config["agent_profile"] != nil {
		err = errors.New("agent_profile must be text")
	}
	chatURL, _ := config["chat_url"].(string)
	return settings{profile, chatURL}, err
}

func complete(ctx context.Context, host pluginv1.HostClient, prompt, profile string) (string, error) {
	request := &pluginv1.InvokeUtilityAgentWithOptionsRequest{Prompt: prompt, ProfileId: profile}
	reply, err := host.InvokeUtilityAgentWithOptions(ctx, request)
	return reply.GetText(), err
}
