package main

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/stats"

	"go-host/pluginv1"
)

const (
	hostBrokerID    = 1
	maxRequestBytes = 4 << 20
	startTimeout    = 10 * time.Second
	// A plugin that wants nothing from its host never dials it.
	dialTimeout = time.Second
)

// PluginProcess is a running plugin, and the gRPC server that it alone can call.
type PluginProcess struct {
	plugin.NetRPCUnsupportedPlugin
	Record Record
	RPC    pluginv1.PluginClient

	process  *plugin.Client
	listener net.Listener
	server   *grpc.Server
}

// StartPlugin returns once the plugin is ready for a webhook.
func StartPlugin(record Record, filesDir, dataDir string, service pluginv1.HostServer) (*PluginProcess, error) {
	command := exec.Command(filepath.Join(filesDir, record.Runtime.Executables[platform]))
	command.Dir = filesDir
	command.Env = []string{"KANDEV_PLUGIN_DATA_DIR=" + dataDir}
	for _, name := range []string{"PATH", "HOME", "TMPDIR"} {
		if value, ok := os.LookupEnv(name); ok {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	p := &PluginProcess{Record: record}
	config := &plugin.ClientConfig{
		HandshakeConfig:  plugin.HandshakeConfig{ProtocolVersion: 1, MagicCookieKey: "KANDEV_PLUGIN", MagicCookieValue: "kandev-plugin-v1"},
		Plugins:          plugin.PluginSet{record.ID: p},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Cmd:              command,
		SkipHostEnv:      true,
		AutoMTLS:         true,
		StartTimeout:     startTimeout,
		// What a plugin prints may hold its prompts or its configuration, so it is not logged.
		Logger: hclog.NewNullLogger(),
	}
	p.process = plugin.NewClient(config)
	protocol, err := p.process.Client()
	if err == nil {
		_, err = protocol.Dispense(record.ID)
	}
	if err != nil {
		p.process.Kill()
		return nil, err
	}

	dialling, connected := context.WithTimeout(context.Background(), dialTimeout)
	defer connected()
	// AutoMTLS has filled in TLSConfig, which trusts this plugin's certificate and no other.
	p.server = grpc.NewServer(grpc.Creds(credentials.NewTLS(config.TLSConfig)),
		grpc.MaxRecvMsgSize(maxRequestBytes), grpc.WaitForHandlers(true), grpc.StatsHandler(connectionWatcher{connected}))
	pluginv1.RegisterHostServer(p.server, service)
	go p.server.Serve(p.listener)
	// A Go plugin answers 503 until it has dialled.
	<-dialling.Done()
	return p, nil
}

// GRPCClient is called by Dispense. It tells the plugin where its host listens.
func (p *PluginProcess) GRPCClient(_ context.Context, broker *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	listener, err := broker.Accept(hostBrokerID)
	p.listener, p.RPC = listener, pluginv1.NewPluginClient(conn)
	return p, err
}

// GRPCServer is the plugin's half of the interface, which a host does not use.
func (*PluginProcess) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error {
	return errors.ErrUnsupported
}

func (p *PluginProcess) Exited() bool { return p.process.Exited() }

// Stop cancels the plugin's calls, waits until their agents are gone, and ends the plugin.
func (p *PluginProcess) Stop() {
	p.server.Stop()
	p.process.Kill()
}

// connectionWatcher is a gRPC stats handler that reports each connection, once it is set up.
type connectionWatcher struct{ connected func() }

func (w connectionWatcher) HandleConn(context.Context, stats.ConnStats) { w.connected() }
func (connectionWatcher) HandleRPC(context.Context, stats.RPCStats)     {}
func (connectionWatcher) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context {
	return ctx
}
func (connectionWatcher) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }
