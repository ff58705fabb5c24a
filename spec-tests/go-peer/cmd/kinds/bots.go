package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/structpb"

	"utility-host/go-peer/internal/pluginv1"
)

const retryPause = 200 * time.Millisecond

// chat with one argument posts that message. Otherwise it serves: it queues the body of each POST, and hands one to
// each GET, which waits for it. With --repeat and a message, that message is always waiting.
func chat(address string, arguments []string) error {
	if len(arguments) == 1 {
		_, err := http.Post("http://"+address, "text/plain", strings.NewReader(arguments[0]))
		return err
	}
	messages := make(chan []byte, 100)
	go func() {
		for len(arguments) == 2 {
			messages <- []byte(arguments[1])
		}
	}()
	routes := http.NewServeMux()
	routes.HandleFunc("POST /", func(_ http.ResponseWriter, request *http.Request) {
		message, _ := io.ReadAll(request.Body)
		messages <- message
	})
	routes.HandleFunc("GET /", func(reply http.ResponseWriter, request *http.Request) {
		select {
		case message := <-messages:
			_, _ = reply.Write(message)
		case <-request.Context().Done():
		}
	})
	return http.ListenAndServe(address, routes)
}

// pollChat gets no trigger from its host. It reads its settings once, and makes a task of each message.
func pollChat(host pluginv1.HostClient) {
	ctx := context.Background()
	settings, err := readSettings(ctx, host)
	for ; err != nil; settings, err = readSettings(ctx, host) {
		time.Sleep(retryPause)
	}
	for {
		message, err := nextMessage(settings.chatURL)
		if err != nil {
			time.Sleep(retryPause)
		} else if err := fileTask(ctx, host, message, settings.profile); err != nil {
			log.Printf("cannot file a message: %v", err)
		}
	}
}

// scanChat is a fork of the bot that a webhook drives. Its manifest still requires a utility agent, which it ignores.
func scanChat(ctx context.Context, host pluginv1.HostClient, _ *pluginv1.WebhookRequest) (int32, string) {
	settings, err := readSettings(ctx, host)
	var message string
	if err == nil {
		message, err = nextMessage(settings.chatURL)
	}
	if err == nil {
		err = fileTask(ctx, host, message, "")
	}
	if err != nil {
		return http.StatusBadGateway, err.Error()
	}
	return http.StatusOK, "filed"
}

func nextMessage(chatURL string) (string, error) {
	reply, err := http.Get(chatURL)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	message, err := io.ReadAll(reply.Body)
	return string(message), err
}

func fileTask(ctx context.Context, host pluginv1.HostClient, message, profile string) error {
	state, err := host.GetState(ctx, &pluginv1.GetStateRequest{Scope: "instance", Key: "seen"})
	if err != nil {
		return err
	}
	count := structpb.NewNumberValue(state.GetValue().GetFields()["count"].GetNumberValue() + 1)
	seen := &structpb.Struct{Fields: map[string]*structpb.Value{"count": count}}
	if _, err := host.SetState(ctx, &pluginv1.SetStateRequest{Scope: "instance", Key: "seen", Value: seen}); err != nil {
		return err
	}
	workspaces, err := host.ListWorkspaces(ctx, &pluginv1.ListWorkspacesRequest{})
	if len(workspaces.GetWorkspaces()) == 0 {
		return errors.Join(errors.New("no workspace"), err)
	}
	workspace := workspaces.Workspaces[0]
	workflows, err := host.ListWorkflows(ctx, &pluginv1.ListWorkflowsRequest{WorkspaceId: workspace.Id})
	if len(workflows.GetWorkflows()) == 0 {
		return errors.Join(errors.New("no workflow"), err)
	}
	workflow := workflows.Workflows[0]
	steps, err := host.ListWorkflowSteps(ctx, &pluginv1.ListWorkflowStepsRequest{WorkflowId: workflow.Id})
	if err != nil {
		return err
	}
	if _, err := host.ListRepositories(ctx, &pluginv1.ListRepositoriesRequest{WorkspaceId: workspace.Id}); err != nil {
		return err
	}

	log.Printf("filing a message in workspace %s (%s)", workspace.Id, workspace.Name)
	board := workspace.Name + " / " + workflow.Name
	for _, step := range steps.Steps {
		board += " / " + step.Name
	}
	title, err := complete(ctx, host, "Workspace "+workspace.Id+"\nBoard: "+board+"\nName a task for: "+message, profile)
	if err == nil {
		_, err = host.CreateTask(ctx, &pluginv1.CreateTaskRequest{Title: title, Description: message})
	}
	return err
}
