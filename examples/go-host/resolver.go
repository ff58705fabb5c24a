package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// An ID is cut to this size in a message, which has to fit in a gRPC header.
const maxQuotedIDBytes = 256

// ConfigurationError is a failure that only the operator can mend. Plugins match its text.
type ConfigurationError string

func (e ConfigurationError) Error() string { return string(e) }

// Resolver chooses the profile for a call. It knows nothing of the plugin that is calling.
type Resolver struct{ settings SettingsReader }

// Resolve returns the override, or the default if that is empty. It never tries another profile.
func (r Resolver) Resolve(ctx context.Context, override string) (Profile, error) {
	if override != "" {
		return r.EligibleProfile(ctx, override)
	}
	id, err := r.settings.DefaultProfileID(ctx)
	if err != nil {
		return Profile{}, fmt.Errorf("read the default profile: %w", err)
	}
	if id == "" {
		return Profile{}, ConfigurationError("no default agent profile configured")
	}
	return r.EligibleProfile(ctx, id)
}

// EligibleProfile reads the profile as it is now, and fails unless it may run.
func (r Resolver) EligibleProfile(ctx context.Context, id string) (Profile, error) {
	profile, err := r.settings.Profile(ctx, id)
	switch {
	case errors.Is(err, ErrNoSuchProfile):
		return Profile{}, profileError(id, "not found")
	case err != nil:
		return Profile{}, fmt.Errorf("read the agent profile: %w", err)
	case !profile.Eligible():
		return Profile{}, profileError(id, "is not eligible for utility execution")
	}
	return profile, nil
}

func profileError(id, problem string) error {
	id = strings.ToValidUTF8(id[:min(len(id), maxQuotedIDBytes)], "")
	return ConfigurationError(fmt.Sprintf("agent profile %q %s", id, problem))
}
