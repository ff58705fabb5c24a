package main

// The plugin's side of Kandev's protocol, which Kandev's own SDK also provides. It reads plugin.proto when it
// starts, so there is no code to generate. For another method of the host, add it to that file and use Host.Call.

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io"
	"log"

	"github.com/bufbuild/protocompile"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// hostBrokerID is the go-plugin broker stream on which the host serves its methods.
const hostBrokerID = 1

//go:embed plugin.proto
var protoFiles embed.FS

// WebhookRequest is an HTTP request that the host relays.
type WebhookRequest struct {
	WebhookKey string            `json:"webhook_key"`
	Method     string            `json:"method"`
	Query      string            `json:"query"`
	Headers    map[string]string `json:"headers"`
	Body       []byte            `json:"body"`
}

// WebhookResponse is the HTTP reply to a webhook.
type WebhookResponse struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body"`
}

// Host is the plugin's connection to its host.
type Host struct {
	service protoreflect.ServiceDescriptor
	conn    *grpc.ClientConn
}

// GetConfig returns what the operator has saved.
func (h *Host) GetConfig(ctx context.Context) (map[string]any, error) {
	var reply struct{ Config map[string]any }
	err := h.Call(ctx, "GetConfig", struct{}{}, &reply)
	return reply.Config, err
}

// InvokeUtilityAgent returns one completion. An empty profileID selects the host's default.
func (h *Host) InvokeUtilityAgent(ctx context.Context, prompt, profileID string) (string, error) {
	var reply struct{ Text string }
	request := map[string]string{"prompt": prompt, "profile_id": profileID}
	err := h.Call(ctx, "InvokeUtilityAgentWithOptions", request, &reply)
	return reply.Text, err
}

// Call calls any method of the host. The request and the reply have the shape of their messages' JSON.
func (h *Host) Call(ctx context.Context, name string, request, reply any) error {
	method := h.service.Methods().ByName(protoreflect.Name(name))
	if method == nil {
		return errors.New("plugin.proto has no method " + name)
	}
	in, err := toMessage(request, method.Input())
	if err != nil {
		return err
	}
	out := dynamicpb.NewMessage(method.Output())
	if err := h.conn.Invoke(ctx, "/"+string(h.service.FullName())+"/"+name, in, out); err != nil {
		return err
	}
	return fromMessage(out, reply)
}

func toMessage(value any, descriptor protoreflect.MessageDescriptor) (proto.Message, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(descriptor)
	return message, protojson.Unmarshal(encoded, message)
}

func fromMessage(message proto.Message, value any) error {
	encoded, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, value)
}

type webhookHandler func(context.Context, *Host, WebhookRequest) WebhookResponse

type webhookPlugin struct {
	plugin.NetRPCUnsupportedPlugin
	services protoreflect.ServiceDescriptors
	handle   webhookHandler
}

// serve answers webhooks until the host stops the plugin.
func serve(handle webhookHandler) {
	open := func(name string) (io.ReadCloser, error) { return protoFiles.Open(name) }
	resolver := protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: open})
	files, err := (&protocompile.Compiler{Resolver: resolver}).Compile(context.Background(), "plugin.proto")
	if err != nil {
		log.Fatal(err)
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion:  1,
			MagicCookieKey:   "KANDEV_PLUGIN",
			MagicCookieValue: "kandev-plugin-v1",
		},
		Plugins:    plugin.PluginSet{"plugin": &webhookPlugin{services: files[0].Services(), handle: handle}},
		GRPCServer: plugin.DefaultGRPCServer,
	})
}

func (p *webhookPlugin) GRPCServer(broker *plugin.GRPCBroker, server *grpc.Server) error {
	// The host announces itself only after the handshake, which waits for this method to return.
	host, connected := &Host{service: p.services.ByName("Host")}, make(chan struct{})
	go func() {
		var err error
		if host.conn, err = broker.Dial(hostBrokerID); err != nil {
			log.Fatalf("cannot reach the host: %v", err)
		}
		host.conn.Connect()
		close(connected)
	}()

	service := p.services.ByName("Plugin")
	method := service.Methods().ByName("HandleWebhook")
	handler := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		in := dynamicpb.NewMessage(method.Input())
		var request WebhookRequest
		if err := errors.Join(decode(in), fromMessage(in, &request)); err != nil {
			return nil, err
		}
		<-connected
		return toMessage(p.handle(ctx, host, request), method.Output())
	}
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: string(service.FullName()),
		Methods:     []grpc.MethodDesc{{MethodName: string(method.Name()), Handler: handler}},
	}, nil)
	return nil
}

func (p *webhookPlugin) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.New("this program is a plugin, not a host")
}
