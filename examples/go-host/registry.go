package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// Record is what is stored about an installed plugin: its manifest, with any fields that other
// versions of the host have added. Those are in Other, and do nothing.
type Record = Manifest

// ConfigReader gives a plugin's saved configuration, which is empty if none was saved.
type ConfigReader interface {
	Config(ctx context.Context, pluginID string) (map[string]any, error)
}

// Registry stores each plugin in a folder named by its ID: record.yml, config.json, files/ and data/.
type Registry struct{ dir string }

func (r Registry) recordPath(id string) string { return filepath.Join(r.dir, id, "record.yml") }
func (r Registry) configPath(id string) string { return filepath.Join(r.dir, id, "config.json") }
func (r Registry) FilesDir(id string) string   { return filepath.Join(r.dir, id, "files") }
func (r Registry) DataDir(id string) string    { return filepath.Join(r.dir, id, "data") }

func (r Registry) IDs() (ids []string, err error) {
	entries, err := os.ReadDir(r.dir)
	for _, entry := range entries {
		if pluginIDPattern.MatchString(entry.Name()) {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

func (r Registry) Record(id string) (record Record, err error) {
	if !pluginIDPattern.MatchString(id) {
		return record, fmt.Errorf("%q is not a plugin ID", id)
	}
	err = load(r.recordPath(id), yaml.Unmarshal, &record)
	return record, err
}

// Install adds a plugin, or replaces its record and files while its configuration and data stay.
// It calls beforeReplace once the package is known to be good, and returns the plugin's ID.
func (r Registry) Install(archive string, beforeReplace func(id string)) (string, error) {
	staging, err := os.MkdirTemp(r.dir, ".install-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	manifest, err := unpack(archive, staging)
	if err != nil {
		return "", fmt.Errorf("%s: %w", archive, err)
	}
	id := manifest.ID
	beforeReplace(id)
	if err := errors.Join(os.MkdirAll(r.DataDir(id), 0o700), os.RemoveAll(r.FilesDir(id))); err != nil {
		return "", err
	}
	if err := os.Rename(staging, r.FilesDir(id)); err != nil {
		return "", err
	}
	return id, save(r.recordPath(id), yaml.Marshal, manifest)
}

func (r Registry) Config(_ context.Context, id string) (config map[string]any, err error) {
	err = load(r.configPath(id), json.Unmarshal, &config)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return config, err
}

// SaveConfig replaces the configuration with any JSON object. No schema is checked.
func (r Registry) SaveConfig(id string, config json.RawMessage) error {
	if _, err := r.Record(id); err != nil {
		return err
	}
	if json.Unmarshal(config, new(map[string]any)) != nil {
		return errors.New("the configuration is not a JSON object")
	}
	return save(r.configPath(id), json.Marshal, config)
}
