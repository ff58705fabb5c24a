package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// Faults lets the driver count, break and stall the host's reads, by wrapping its stores.
// It outlasts a restart of the host.
type Faults struct {
	defaultReads, profileReads atomic.Int64

	broken  sync.Map // a store's name: whether its reads fail
	stalled sync.Map // a store's name: a channel that closes when the stall is lifted
}

func configStore(pluginID string) string { return "config of " + pluginID }

func (f *Faults) Break(store, pluginID string, broken bool) error {
	switch store {
	case "default", "profiles":
		f.broken.Store(store, broken)
	case "config":
		f.broken.Store(configStore(pluginID), broken)
	default:
		return cannot("no store to break named " + store)
	}
	return nil
}

func (f *Faults) Stall(store string, stalled bool) error {
	if store != "default" && store != "profiles" {
		return cannot("no store to stall named " + store)
	}
	if stalled {
		f.stalled.LoadOrStore(store, make(chan struct{}))
	} else if lifted, ok := f.stalled.LoadAndDelete(store); ok {
		close(lifted.(chan struct{}))
	}
	return nil
}

func (f *Faults) Reads() map[string]int64 {
	return map[string]int64{"default": f.defaultReads.Load(), "profiles": f.profileReads.Load()}
}

func (f *Faults) beforeRead(ctx context.Context, store string) error {
	if lifted, ok := f.stalled.Load(store); ok {
		select {
		case <-lifted.(chan struct{}):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if broken, _ := f.broken.Load(store); broken == true {
		return fmt.Errorf("%s: input/output error", store)
	}
	return nil
}

type faultySettings struct {
	inner  SettingsReader
	faults *Faults
}

func (s faultySettings) DefaultProfileID(ctx context.Context) (string, error) {
	s.faults.defaultReads.Add(1)
	if err := s.faults.beforeRead(ctx, "default"); err != nil {
		return "", err
	}
	return s.inner.DefaultProfileID(ctx)
}

func (s faultySettings) Profile(ctx context.Context, id string) (Profile, error) {
	s.faults.profileReads.Add(1)
	if err := s.faults.beforeRead(ctx, "profiles"); err != nil {
		return Profile{}, err
	}
	return s.inner.Profile(ctx, id)
}

type faultyConfigs struct {
	inner  ConfigReader
	faults *Faults
}

func (c faultyConfigs) Config(ctx context.Context, pluginID string) (map[string]any, error) {
	if err := c.faults.beforeRead(ctx, configStore(pluginID)); err != nil {
		return nil, err
	}
	return c.inner.Config(ctx, pluginID)
}
