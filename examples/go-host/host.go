package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"go-host/pluginv1"
)

const webhookTimeout = 20 * time.Second

// Host owns the stores in one folder, and runs the plugins that are installed there.
// Its methods are the operator's actions, and are called one at a time.
type Host struct {
	Settings *Settings
	Registry Registry
	Configs  ConfigReader
	Work     WorkStore

	dependencies LateDependencies
	running      map[string]*PluginProcess
	log          *slog.Logger
	logFile      *os.File
}

// OpenHost loads what is stored. Wire and StartPlugins follow, in either order.
func OpenHost(folder string) (*Host, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	registry := Registry{filepath.Join(folder, "plugins")}
	if err := os.MkdirAll(registry.dir, 0o700); err != nil {
		return nil, err
	}
	settings, err := OpenSettings(filepath.Join(folder, "settings.json"))
	if err != nil {
		return nil, err
	}
	logFile, err := os.OpenFile(filepath.Join(folder, "host.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	return &Host{
		Settings: settings,
		Registry: registry,
		Configs:  registry,
		Work:     WorkStore{filepath.Join(folder, "work")},
		running:  map[string]*PluginProcess{},
		log:      slog.New(slog.NewTextHandler(io.MultiWriter(logFile, os.Stderr), nil)),
		logFile:  logFile,
	}, nil
}

// Wire makes utility calls possible, also for the plugins that are already running.
func (h *Host) Wire(settings SettingsReader) {
	resolver := Resolver{settings}
	h.dependencies.Set(&Dependencies{Resolver: resolver, Runner: NewRunner(resolver, h.log)})
}

// StartPlugins starts all that are installed. One that fails is logged, and stops no other.
func (h *Host) StartPlugins() error {
	ids, err := h.Registry.IDs()
	for _, id := range ids {
		if err := h.restartPlugin(id); err != nil {
			h.log.Error("plugin did not start", "plugin", id, "error", err)
		}
	}
	return err
}

// Install installs or upgrades a plugin, and starts it.
func (h *Host) Install(archive string) error {
	id, err := h.Registry.Install(archive, h.stopPlugin)
	if err != nil {
		return err
	}
	return h.restartPlugin(id)
}

// SaveConfig replaces a plugin's configuration, and restarts the plugin.
func (h *Host) SaveConfig(id string, config json.RawMessage) error {
	if err := h.Registry.SaveConfig(id, config); err != nil {
		return err
	}
	h.log.Info("configuration saved", "plugin", id)
	return h.restartPlugin(id)
}

// PostWebhook returns the plugin's HTTP status. A plugin that has crashed is started again first.
func (h *Host) PostWebhook(id, key string, body []byte) (int32, error) {
	if process := h.running[id]; process == nil || process.Exited() {
		if err := h.restartPlugin(id); err != nil {
			return 0, err
		}
	}
	process := h.running[id]
	if !slices.ContainsFunc(process.Record.Webhooks, func(w Webhook) bool { return w.Key == key }) {
		return http.StatusNotFound, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), webhookTimeout)
	defer cancel()
	response, err := process.RPC.HandleWebhook(ctx, &pluginv1.WebhookRequest{WebhookKey: key, Method: http.MethodPost, Body: body})
	return response.GetStatus(), err
}

// Close returns when every plugin and agent has ended.
func (h *Host) Close() {
	var stopping sync.WaitGroup
	for _, process := range h.running {
		stopping.Go(process.Stop)
	}
	stopping.Wait()
	h.log.Info("host stopped")
	h.logFile.Close()
}

func (h *Host) restartPlugin(id string) error {
	h.stopPlugin(id)
	record, err := h.Registry.Record(id)
	if err != nil {
		return err
	}
	service := &Service{record: record, configs: h.Configs, dependencies: &h.dependencies, log: h.log.With("plugin", id)}
	process, err := StartPlugin(record, h.Registry.FilesDir(id), h.Registry.DataDir(id), service)
	if err != nil {
		return fmt.Errorf("start plugin %s: %w", id, err)
	}
	h.running[id] = process
	h.log.Info("plugin started", "plugin", id, "version", record.Version)
	return nil
}

func (h *Host) stopPlugin(id string) {
	if process := h.running[id]; process != nil {
		process.Stop()
		delete(h.running, id)
	}
}
