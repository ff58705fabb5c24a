package main

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"strings"

	"utility-host/go-peer/internal/pluginv1"
)

const crashExitCode = 3

// processStderr is kept from before go-plugin reroutes os.Stdout and os.Stderr through its GRPCStdio service.
var processStderr = os.Stderr

type byteCount struct {
	Bytes uint `json:"bytes"`
}

func inspect(request *pluginv1.WebhookRequest) *pluginv1.WebhookResponse {
	cwd, err := os.Getwd()
	if err != nil {
		return errorReply(http.StatusInternalServerError, err.Error())
	}
	environment := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		environment[name] = value
	}
	return jsonReply(http.StatusOK, map[string]any{
		"method":     request.Method,
		"path":       request.Path,
		"query":      request.Query,
		"headers":    request.Headers,
		"body_bytes": len(request.Body),
		"pid":        os.Getpid(),
		"cwd":        cwd,
		"env":        environment,
	})
}

func replyWithBytes(request *pluginv1.WebhookRequest) *pluginv1.WebhookResponse {
	var size byteCount
	if err := parseBody(request.Body, &size); err != nil {
		return errorReply(http.StatusBadRequest, err.Error())
	}
	return &pluginv1.WebhookResponse{Status: http.StatusOK, Body: bytes.Repeat([]byte("x"), int(size.Bytes))}
}

// flood blocks for ever under a host that does not drain every one of its outputs.
func flood(request *pluginv1.WebhookRequest) *pluginv1.WebhookResponse {
	var size byteCount
	if err := parseBody(request.Body, &size); err != nil {
		return errorReply(http.StatusBadRequest, err.Error())
	}
	line := []byte(strings.Repeat("x", 1023) + "\n")
	noise := bytes.Repeat(line, int(size.Bytes)/len(line)+1)[:size.Bytes]
	for _, output := range []*os.File{os.Stdout, os.Stderr, processStderr} {
		if _, err := output.Write(noise); err != nil {
			return errorReply(http.StatusInternalServerError, err.Error())
		}
	}
	return jsonReply(http.StatusOK, size)
}

func crash(*pluginv1.WebhookRequest) *pluginv1.WebhookResponse {
	fmt.Fprintln(processStderr, "go-peer: crashing as asked")
	os.Exit(crashExitCode)
	return nil
}
