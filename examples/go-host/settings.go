package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"strings"
	"sync"
)

var ErrNoSuchProfile = errors.New("no such profile")

// Profile says which agent runs a call, and how.
type Profile struct {
	ID               string            `json:"id"`
	Name             string            `json:"name"`
	Command          string            `json:"command"`
	Model            string            `json:"model,omitempty"`
	Env              map[string]string `json:"env,omitempty"`
	Enabled          bool              `json:"enabled"`
	WorkspaceID      string            `json:"workspace_id,omitempty"`
	CLIPassthrough   bool              `json:"cli_passthrough"`
	InferenceCapable bool              `json:"inference_capable"`
}

// Eligible reports whether the profile may run utility calls.
func (p Profile) Eligible() bool {
	return p.Enabled && p.WorkspaceID == "" && !p.CLIPassthrough && p.InferenceCapable
}

// SettingsReader is all that a utility call may do with the settings.
type SettingsReader interface {
	// DefaultProfileID is empty when no default is set.
	DefaultProfileID(ctx context.Context) (string, error)
	// Profile returns ErrNoSuchProfile unless a profile has exactly this ID.
	Profile(ctx context.Context, id string) (Profile, error)
}

// Settings holds the operator's default and profiles, and writes each change to one file.
type Settings struct {
	path  string
	mutex sync.RWMutex
	data  settingsData
}

type settingsData struct {
	DefaultProfileID string             `json:"default_profile_id"`
	Profiles         map[string]Profile `json:"profiles"`
}

func OpenSettings(path string) (*Settings, error) {
	s := &Settings{path: path, data: settingsData{Profiles: map[string]Profile{}}}
	if err := load(path, json.Unmarshal, &s.data); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s, nil
}

func (s *Settings) DefaultProfileID(context.Context) (string, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	return s.data.DefaultProfileID, nil
}

func (s *Settings) Profile(_ context.Context, id string) (Profile, error) {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	profile, ok := s.data.Profiles[id]
	if !ok {
		return Profile{}, ErrNoSuchProfile
	}
	return profile, nil
}

// SetDefault takes any ID, since each call checks the profile anyway. An empty one clears it.
func (s *Settings) SetDefault(id string) error {
	return s.update(func(data *settingsData) error {
		data.DefaultProfileID = id
		return nil
	})
}

// AddProfile stores the profile under a new ID, which it returns.
func (s *Settings) AddProfile(profile Profile) (string, error) {
	profile.ID = strings.ToLower(rand.Text())
	return profile.ID, s.update(func(data *settingsData) error {
		data.Profiles[profile.ID] = profile
		return nil
	})
}

func (s *Settings) EditProfile(id string, edit func(*Profile)) error {
	return s.update(func(data *settingsData) error {
		profile, ok := data.Profiles[id]
		if !ok {
			return ErrNoSuchProfile
		}
		edit(&profile)
		data.Profiles[id] = profile
		return nil
	})
}

func (s *Settings) DeleteProfile(id string) error {
	return s.update(func(data *settingsData) error {
		delete(data.Profiles, id)
		return nil
	})
}

// update changes a copy, which takes effect only once it is saved.
func (s *Settings) update(change func(*settingsData) error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	next := s.data
	next.Profiles = maps.Clone(next.Profiles)
	if err := change(&next); err != nil {
		return err
	}
	if err := save(s.path, json.Marshal, next); err != nil {
		return err
	}
	s.data = next
	return nil
}
