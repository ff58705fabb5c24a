package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/test/bufconn"

	"utility-host/go-peer/internal/pluginv1"
)

// A vectorFile is what `utility-host audit vectors` prints.
type vectorFile struct {
	Version  int
	Service  string
	Default  string
	Profiles []string
	Vectors  []vector
}

type vector struct {
	Name      string
	RPC       string
	Permitted bool
	Headers   map[string]string
	Hex       string
	Allowed   []outcome
	Reason    string
}

type outcome struct {
	Outcome string
	Profile string
	Prompt  string
	Codes   []int
}

// A vectorHost is the least host that the vectors describe, behind grpc-go's own server.
type vectorHost struct {
	pluginv1.UnimplementedHostServer
	file *vectorFile
	// Each holds a value only during a call.
	permitted chan bool
	runs      chan outcome
}

func (h *vectorHost) InvokeUtilityAgent(_ context.Context, request *pluginv1.InvokeUtilityAgentRequest) (*pluginv1.InvokeUtilityAgentResponse, error) {
	return h.invoke(request.Prompt, "")
}

func (h *vectorHost) InvokeUtilityAgentWithOptions(_ context.Context, request *pluginv1.InvokeUtilityAgentWithOptionsRequest) (*pluginv1.InvokeUtilityAgentResponse, error) {
	return h.invoke(request.Prompt, request.ProfileId)
}

func (h *vectorHost) invoke(prompt, override string) (*pluginv1.InvokeUtilityAgentResponse, error) {
	profile := cmp.Or(override, h.file.Default)
	if !<-h.permitted {
		return nil, status.Error(codes.PermissionDenied, "no permission")
	}
	if !slices.Contains(h.file.Profiles, profile) {
		return nil, status.Error(codes.FailedPrecondition, "no such profile")
	}
	h.runs <- outcome{Profile: profile, Prompt: prompt}
	return &pluginv1.InvokeUtilityAgentResponse{}, nil
}

// runVectors sends each vector in input, and prints a line for each that ends wrongly, then the counts.
func runVectors(input io.Reader) error {
	var file vectorFile
	if err := json.NewDecoder(input).Decode(&file); err != nil {
		return err
	}
	if file.Version != 1 {
		return fmt.Errorf("the vectors have version %d, and this program reads 1", file.Version)
	}
	host := &vectorHost{file: &file, permitted: make(chan bool, 1), runs: make(chan outcome, 1)}
	server, listener := grpc.NewServer(), bufconn.Listen(1<<20)
	pluginv1.RegisterHostServer(server, host)
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	transport := &http.Transport{
		Protocols:   new(http.Protocols),
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
	}
	transport.Protocols.SetUnencryptedHTTP2(true)
	failures := 0
	for _, vector := range file.Vectors {
		host.permitted <- vector.Permitted
		code, err := send(transport, file.Service, vector)
		if err != nil {
			return fmt.Errorf("%s: %w", vector.Name, err)
		}
		take(host.permitted)
		run, hasRun := take(host.runs)
		if !slices.ContainsFunc(vector.Allowed, func(allowed outcome) bool {
			if allowed.Outcome == "run" {
				return code == 0 && hasRun && run.Profile == allowed.Profile && run.Prompt == allowed.Prompt
			}
			return !hasRun && slices.Contains(allowed.Codes, code)
		}) {
			failures++
			fmt.Printf("%s: code %d, ran %q on %q. %s\n", vector.Name, code, run.Prompt, run.Profile, vector.Reason)
		}
	}
	fmt.Printf("%d vectors, %d failed\n", len(file.Vectors), failures)
	return nil
}

func take[T any](channel chan T) (value T, found bool) {
	select {
	case value = <-channel:
		return value, true
	default:
		return value, false
	}
}

// send returns the gRPC code of the reply.
func send(transport *http.Transport, service string, vector vector) (int, error) {
	body, err := hex.DecodeString(vector.Hex)
	if err != nil {
		return 0, err
	}
	// With a reader of unknown length, even an empty body ends with a DATA frame, as gRPC requires.
	request, err := http.NewRequest(http.MethodPost, "http://localhost/"+service+"/"+vector.RPC, io.MultiReader(bytes.NewReader(body)))
	if err != nil {
		return 0, err
	}
	request.Header.Set("content-type", "application/grpc")
	request.Header.Set("te", "trailers")
	for name, value := range vector.Headers {
		request.Header.Set(name, value)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0, err
	}
	return strconv.Atoi(cmp.Or(response.Header.Get("grpc-status"), response.Trailer.Get("grpc-status")))
}
