package main

import (
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"utility-host/go-peer/internal/pluginv1"
)

const (
	newRPC = "new"
	oldRPC = "old"

	maxReportedTextBytes = 1024
)

// A plan says which utility calls to make.
type plan struct {
	Prompt             string `json:"prompt"`
	PromptBytes        int    `json:"prompt_bytes"`
	ProfileID          string `json:"profile_id"`
	RPC                string `json:"rpc"`
	TimeoutMillis      uint   `json:"timeout_ms"`
	ServerDeadlineOnly bool   `json:"server_deadline_only"`
	CancelAfterMicros  *uint  `json:"cancel_after_us"`
	Count              uint   `json:"count"`
	InFlight           uint   `json:"in_flight"`
	GapMillis          uint   `json:"gap_ms"`
	ExtraHex           string `json:"extra_hex"`
	SendTwice          bool   `json:"send_twice"`

	extra []byte
}

type callReport struct {
	outcome
	Text      string `json:"text"`
	TextBytes int    `json:"text_bytes"`
	Micros    int64  `json:"micros"`
}

type invokeReport struct {
	Calls         []callReport `json:"calls"`
	ElapsedMicros int64        `json:"elapsed_micros"`
}

func invoke(ctx context.Context, host *grpc.ClientConn, body []byte) (any, error) {
	wanted := plan{RPC: newRPC, Count: 1, InFlight: 1}
	if err := parseBody(body, &wanted); err != nil {
		return nil, err
	}
	if wanted.RPC != newRPC && wanted.RPC != oldRPC {
		return nil, errors.New(`rpc must be "new" or "old"`)
	}
	if wanted.InFlight == 0 {
		return nil, errors.New("in_flight must be at least 1")
	}
	var err error
	if wanted.extra, err = hex.DecodeString(wanted.ExtraHex); err != nil {
		return nil, err
	}
	wanted.Prompt += strings.Repeat("x", max(0, wanted.PromptBytes-len(wanted.Prompt)))
	client := pluginv1.NewHostClient(host)
	if wanted.SendTwice {
		client = pluginv1.NewHostClient(twice{host})
	}
	return wanted.run(ctx, client), nil
}

func (p plan) run(ctx context.Context, host pluginv1.HostClient) invokeReport {
	calls := make([]callReport, p.Count)
	var claimed atomic.Int64
	var workers sync.WaitGroup
	start := time.Now()
	for range p.InFlight {
		workers.Go(func() {
			var gap time.Duration
			for {
				index := int(claimed.Add(1)) - 1
				if index >= len(calls) {
					return
				}
				time.Sleep(gap)
				calls[index] = p.call(ctx, host)
				gap = time.Duration(p.GapMillis) * time.Millisecond
			}
		})
	}
	workers.Wait()
	return invokeReport{Calls: calls, ElapsedMicros: time.Since(start).Microseconds()}
}

func (p plan) call(ctx context.Context, host pluginv1.HostClient) callReport {
	start := time.Now()
	ctx, release := p.withTimeout(ctx)
	defer release()
	if p.CancelAfterMicros != nil {
		defer time.AfterFunc(time.Duration(*p.CancelAfterMicros)*time.Microsecond, release).Stop()
	}
	response, err := p.send(ctx, host)
	micros := time.Since(start).Microseconds()
	text := response.GetText()
	// The copy lets go of a large answer, and the cut may have split a character.
	shown := strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxReportedTextBytes)], ""))
	return callReport{outcome: outcomeOf(err), Text: shown, TextBytes: len(text), Micros: micros}
}

func (p plan) send(ctx context.Context, host pluginv1.HostClient) (*pluginv1.InvokeUtilityAgentResponse, error) {
	if p.RPC == oldRPC {
		return host.InvokeUtilityAgent(ctx, &pluginv1.InvokeUtilityAgentRequest{Prompt: p.Prompt})
	}
	request := &pluginv1.InvokeUtilityAgentWithOptionsRequest{Prompt: p.Prompt, ProfileId: p.ProfileID}
	request.ProtoReflect().SetUnknown(p.extra)
	return host.InvokeUtilityAgentWithOptions(ctx, request)
}

// twice puts two messages into each call, which only a stream can do.
type twice struct{ *grpc.ClientConn }

func (c twice) Invoke(ctx context.Context, method string, request, response any, _ ...grpc.CallOption) error {
	stream, err := c.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, method)
	if err != nil {
		return err
	}
	// An error in sending shows in the reply.
	_, _, _ = stream.SendMsg(request), stream.SendMsg(request), stream.CloseSend()
	return stream.RecvMsg(response)
}

func (p plan) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline := time.Now().Add(time.Duration(p.TimeoutMillis) * time.Millisecond)
	switch {
	case p.TimeoutMillis == 0:
		return context.WithCancel(ctx)
	case p.ServerDeadlineOnly:
		return context.WithCancel(unenforcedDeadline{ctx, deadline})
	default:
		return context.WithDeadline(ctx, deadline)
	}
}

// unenforcedDeadline makes grpc-go send grpc-timeout with no timer behind it, so only the host can end the call.
type unenforcedDeadline struct {
	context.Context
	deadline time.Time
}

func (c unenforcedDeadline) Deadline() (time.Time, bool) { return c.deadline, true }
