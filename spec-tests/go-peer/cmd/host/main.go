// Host launches a plugin as Kandev does, delivers one webhook and prints what happened.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"utility-host/go-peer/internal/pluginv1"
)

// A Go plugin answers 503 until it has dialled its host, which takes milliseconds.
const (
	maxDeliveries = 100
	deliveryPause = 20 * time.Millisecond
)

type report struct {
	Status     int32  `json:"status"`
	Body       string `json:"body"`
	Error      string `json:"error"`
	Deliveries int    `json:"deliveries"`
	Calls      []call `json:"calls"`
}

func main() {
	mode := flag.String("mode", modeNew, "how utility calls are served: old, hang or new")
	config := flag.String("config", "{}", "the plugin's configuration, a JSON object")
	webhook := flag.String("webhook", "invoke", "the webhook's key")
	body := flag.String("body", "", "the webhook's body")
	timeout := flag.Duration("timeout", time.Minute, "how long to wait for the reply")
	flag.Parse()
	if flag.NArg() != 1 || !slices.Contains([]string{modeOld, modeHang, modeNew}, *mode) {
		fmt.Fprintln(os.Stderr, "usage: host [flags] PLUGIN_EXE")
		flag.PrintDefaults()
		os.Exit(2)
	}
	service := &hostService{mode: *mode, config: &structpb.Struct{}}
	if err := service.config.UnmarshalJSON([]byte(*config)); err != nil {
		fmt.Fprintln(os.Stderr, "-config:", err)
		os.Exit(2)
	}

	// A timer, because a deadline would travel to the plugin and on into its own calls.
	ctx, cancel := context.WithCancel(context.Background())
	defer time.AfterFunc(*timeout, cancel).Stop()

	request := &pluginv1.WebhookRequest{WebhookKey: *webhook, Method: http.MethodPost, Body: []byte(*body)}
	var result report
	err := withPlugin(flag.Arg(0), service, func(plugin pluginv1.PluginClient) error {
		return result.deliver(ctx, plugin, request, service)
	})
	if err != nil {
		result.Error = err.Error()
	}
	result.Calls = service.recordedCalls()
	if err := json.NewEncoder(os.Stdout).Encode(result); err != nil {
		log.Fatal(err)
	}
}

// deliver repeats the webhook only while the plugin answers 503 without having called the host.
func (r *report) deliver(ctx context.Context, plugin pluginv1.PluginClient, request *pluginv1.WebhookRequest, service *hostService) error {
	for {
		r.Deliveries++
		response, err := plugin.HandleWebhook(ctx, request)
		r.Status, r.Body = response.GetStatus(), string(response.GetBody())
		if r.Status != http.StatusServiceUnavailable || service.wasCalled.Load() || r.Deliveries == maxDeliveries {
			return err
		}
		time.Sleep(deliveryPause)
	}
}
