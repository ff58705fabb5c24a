// Plugin is a Kandev plugin on hashicorp/go-plugin that probes its host and reports what it saw.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"utility-host/go-peer/internal/goplugin"
	"utility-host/go-peer/internal/pluginv1"
)

// maxMessageBytes leaves room above the largest webhook body, 16 MiB.
const maxMessageBytes = 64 << 20

type peer struct {
	plugin.NetRPCUnsupportedPlugin
	pluginv1.UnimplementedPluginServer

	// host is nil until the background dial has finished.
	host atomic.Pointer[grpc.ClientConn]
}

func main() {
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: goplugin.Handshake,
		Plugins:         plugin.PluginSet{goplugin.Name: &peer{}},
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(maxMessageBytes))...)
		},
	})
}

func (p *peer) GRPCServer(broker *plugin.GRPCBroker, server *grpc.Server) error {
	pluginv1.RegisterPluginServer(server, p)
	// The host announces itself only after the handshake, which waits for this method to return.
	go p.dialHost(broker)
	return nil
}

func (p *peer) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.New("this program is a plugin, not a host")
}

func (p *peer) dialHost(broker *plugin.GRPCBroker) {
	if delay, err := time.ParseDuration(os.Getenv("DIAL_AFTER")); err == nil {
		time.Sleep(delay)
	}
	host, err := broker.Dial(goplugin.HostBrokerID)
	if err != nil {
		log.Printf("cannot reach the host: %v", err)
		return
	}
	p.host.Store(host)
}
