// Agent is the least that an ACP version 1 agent can be, so that a benchmark measures the host.
package main

import (
	"bufio"
	"encoding/json"
	"log"
	"os"
	"strconv"
	"time"
)

const (
	sessionID      = "session-1"
	answer         = "go agent answer"
	methodNotFound = -32601
	maxLineBytes   = 256 << 20
)

type object = map[string]any

// A request leaves out its params, since no reply depends on them.
type request struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
}

func main() {
	delayStart()
	input := bufio.NewScanner(os.Stdin)
	input.Buffer(make([]byte, 64<<10), maxLineBytes)
	for input.Scan() {
		var received request
		if err := json.Unmarshal(input.Bytes(), &received); err != nil {
			log.Fatal(err)
		}
		if received.ID != nil && received.Method != "" {
			send(respond(received))
		}
	}
	if err := input.Err(); err != nil {
		log.Fatal(err)
	}
}

func delayStart() {
	setting := os.Getenv("AGENT_START_DELAY_MS")
	if setting == "" {
		return
	}
	millis, err := strconv.Atoi(setting)
	if err != nil {
		log.Fatalf("AGENT_START_DELAY_MS: %v", err)
	}
	time.Sleep(time.Duration(millis) * time.Millisecond)
}

func respond(to request) object {
	var result object
	switch to.Method {
	case "initialize":
		result = object{"protocolVersion": 1, "agentCapabilities": object{}, "authMethods": []object{}}
	case "session/new":
		result = object{"sessionId": sessionID}
	case "session/prompt":
		chunk := object{"sessionUpdate": "agent_message_chunk", "content": object{"type": "text", "text": answer}}
		send(object{"method": "session/update", "params": object{"sessionId": sessionID, "update": chunk}})
		result = object{"stopReason": "end_turn"}
	default:
		return object{"id": to.ID, "error": object{"code": methodNotFound, "message": "method not found"}}
	}
	return object{"id": to.ID, "result": result}
}

func send(message object) {
	message["jsonrpc"] = "2.0"
	if err := json.NewEncoder(os.Stdout).Encode(message); err != nil {
		log.Fatal(err)
	}
}
