// Digest is a Kandev plugin that summarises notes, on the profile that its operator picked or else on the default.
package main

import (
	"context"
	"crypto/subtle"
	"log"
	"net/http"
	"strings"

	"google.golang.org/grpc/status"
)

func main() {
	serve(summarize)
}

func summarize(ctx context.Context, host *Host, request WebhookRequest) WebhookResponse {
	// A failed read stops the request. Going on would run the default in place of the operator's choice.
	config, err := host.GetConfig(ctx)
	if err != nil {
		log.Printf("cannot read the configuration: %v", status.Code(err))
		return text(http.StatusServiceUnavailable, "cannot read the configuration")
	}
	token, _ := config["token"].(string)
	if subtle.ConstantTimeCompare([]byte(token), []byte(request.Headers["X-Token"])) != 1 {
		return text(http.StatusForbidden, "wrong token")
	}
	// No preference selects the default. Text is passed on exactly as it was saved.
	profile, isText := config["agent_profile"].(string)
	if !isText && config["agent_profile"] != nil {
		return text(http.StatusPreconditionFailed, "agent_profile must be text")
	}
	notes := string(request.Body)
	if strings.TrimSpace(notes) == "" {
		return text(http.StatusBadRequest, "send some notes")
	}

	// Whatever the error, no other profile is tried. The log gets sizes and codes, never the text.
	summary, err := host.InvokeUtilityAgent(ctx, "Summarise these notes:\n\n"+notes, profile)
	log.Printf("summary of %d bytes: %v", len(notes), status.Code(err))
	if err != nil {
		return text(http.StatusBadGateway, status.Convert(err).Message())
	}
	return text(http.StatusOK, summary)
}

func text(code int, body string) WebhookResponse {
	headers := map[string]string{"Content-Type": "text/plain; charset=utf-8"}
	return WebhookResponse{Status: code, Headers: headers, Body: []byte(body)}
}
