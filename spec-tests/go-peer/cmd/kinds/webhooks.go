package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"utility-host/go-peer/internal/pluginv1"
)

// notes takes a JSON body, and makes no call until the operator has picked a profile.
func notes(ctx context.Context, host pluginv1.HostClient, request *pluginv1.WebhookRequest) (int32, string) {
	var note struct{ Content string }
	if json.Unmarshal(request.Body, &note) != nil || note.Content == "" {
		return http.StatusBadRequest, "send a note"
	}
	settings, err := readSettings(ctx, host)
	if err != nil || settings.profile == "" {
		return http.StatusPreconditionFailed, "pick an agent profile"
	}
	text, err := complete(ctx, host, "Tidy up this note:\n"+note.Content, settings.profile)
	if err != nil {
		return http.StatusBadGateway, err.Error()
	}
	return http.StatusOK, text
}

// brainstorm answers a POST at once, and has the result for a later GET.
type brainstorm struct{ results sync.Map }

func (b *brainstorm) handle(_ context.Context, host pluginv1.HostClient, request *pluginv1.WebhookRequest) (int32, string) {
	if request.Method == http.MethodGet {
		query, _ := url.ParseQuery(request.Query)
		if result, isDone := b.results.Load(query.Get("id")); isDone {
			return http.StatusOK, fmt.Sprint(result)
		}
		return http.StatusAccepted, "not yet"
	}
	id := rand.Text()
	go func() {
		settings, err := readSettings(context.Background(), host)
		var ideas string
		if err == nil {
			ideas, err = complete(context.Background(), host, fmt.Sprintf("List ideas on %q", request.Body), settings.profile)
		}
		if err != nil {
			ideas = "failed: " + err.Error()
		}
		b.results.Store(id, ideas)
	}()
	return http.StatusAccepted, fmt.Sprintf(`{"id": %q}`, id)
}

// mindMap expands a node that earlier requests have made, on the profile that the request names.
type mindMap struct{ titles sync.Map }

func (m *mindMap) handle(ctx context.Context, host pluginv1.HostClient, request *pluginv1.WebhookRequest) (int32, string) {
	var command struct{ Op, Parent, Title, Profile string }
	if json.Unmarshal(request.Body, &command) != nil {
		return http.StatusBadRequest, "send JSON"
	}
	title, exists := m.titles.Load(command.Parent)
	if !exists && command.Op != "new-map" {
		return http.StatusNotFound, "no such map or node"
	}
	if command.Op != "expand" {
		id := rand.Text()
		m.titles.Store(id, command.Title)
		return http.StatusCreated, fmt.Sprintf(`{"id": %q}`, id)
	}
	listed, err := host.ListAgentProfiles(ctx, &pluginv1.ListAgentProfilesRequest{})
	if err != nil || !slices.ContainsFunc(listed.Profiles, func(p *pluginv1.AgentProfile) bool { return p.Id == command.Profile }) {
		return http.StatusPreconditionFailed, "pick an agent profile"
	}
	branches, err := complete(ctx, host, fmt.Sprintf("Suggest branches for: %s", title), command.Profile)
	if err != nil {
		return http.StatusBadGateway, err.Error()
	}
	return http.StatusOK, branches
}
