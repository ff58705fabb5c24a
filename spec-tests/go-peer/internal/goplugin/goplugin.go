// Package goplugin holds the go-plugin settings on which a Kandev host and its plugins agree.
package goplugin

import "github.com/hashicorp/go-plugin"

const (
	// Name is the key of the one entry in the plugin set. It never crosses the wire.
	Name = "plugin"
	// HostBrokerID is the broker stream on which the host serves the Host service.
	HostBrokerID = 1
)

// Handshake is checked by both sides before any gRPC is spoken.
var Handshake = plugin.HandshakeConfig{
	ProtocolVersion:  1,
	MagicCookieKey:   "KANDEV_PLUGIN",
	MagicCookieValue: "kandev-plugin-v1",
}
