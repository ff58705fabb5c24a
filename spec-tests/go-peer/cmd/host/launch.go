package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"utility-host/go-peer/internal/goplugin"
	"utility-host/go-peer/internal/pluginv1"
)

const handshakeTimeout = 10 * time.Second

// withPlugin runs the executable for the length of use, with service as its Host.
func withPlugin(executable string, service *hostService, use func(pluginv1.PluginClient) error) error {
	executable, err := filepath.Abs(executable)
	if err != nil {
		return err
	}
	dataDir, err := os.MkdirTemp("", "go-peer-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)

	command := exec.Command(executable)
	command.Dir = filepath.Dir(executable)
	command.Env = []string{"KANDEV_PLUGIN_DATA_DIR=" + dataDir}
	process := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  goplugin.Handshake,
		Plugins:          plugin.PluginSet{goplugin.Name: &connector{service: service}},
		Cmd:              command,
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		AutoMTLS:         true,
		StartTimeout:     handshakeTimeout,
		Logger:           hclog.NewNullLogger(),
		Stderr:           os.Stderr,
		SyncStdout:       os.Stderr,
		SyncStderr:       os.Stderr,
	})
	defer process.Kill()

	connection, err := process.Client()
	if err != nil {
		return err
	}
	client, err := connection.Dispense(goplugin.Name)
	if err != nil {
		return err
	}
	return use(client.(pluginv1.PluginClient))
}

// connector is the host's half of the go-plugin interface.
type connector struct {
	plugin.NetRPCUnsupportedPlugin
	service *hostService
}

func (c *connector) GRPCClient(_ context.Context, broker *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	go broker.AcceptAndServe(goplugin.HostBrokerID, c.service.newServer)
	return pluginv1.NewPluginClient(conn), nil
}

func (c *connector) GRPCServer(*plugin.GRPCBroker, *grpc.Server) error {
	return errors.New("this program is a host, not a plugin")
}
