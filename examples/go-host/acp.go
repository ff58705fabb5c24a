package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	acpVersion          = 1
	maxAgentOutputBytes = 256 << 20
	// Between two blocks of this, a prompt is not taken for one of the agent's own commands.
	wordJoiner = "\u2060"
)

// ACPClient has one conversation with an agent. Its errors never repeat the agent's own words,
// which may quote the prompt.
type ACPClient struct {
	reader    *bufio.Reader
	writer    *json.Encoder
	lastID    int
	sessionID string
	answer    strings.Builder
}

type params = map[string]any

// rpcMessage is a JSON-RPC request, notification or response from the agent.
type rpcMessage struct {
	ID             json.RawMessage
	Method         string
	Params, Result json.RawMessage
	Error          *struct{ Code int }
}

// sessionState is the reply to session/new, and to a change of an option.
type sessionState struct {
	SessionID     string
	ConfigOptions []configOption
	Models        struct{ AvailableModels []listedModel }
}

type listedModel struct{ ModelID string }

// configOption also stands for each of an option's values, and for a group of them.
type configOption struct {
	ID, Category, Value string
	CurrentValue        any
	Options             []configOption
}

func (o configOption) offers(value string) bool {
	return o.Value == value || slices.ContainsFunc(o.Options, func(inner configOption) bool { return inner.offers(value) })
}

func (s sessionState) modelOption() (configOption, bool) {
	for _, option := range s.ConfigOptions {
		if option.Category == "model" || option.ID == "model" {
			return option, true
		}
	}
	return configOption{}, false
}

func NewACPClient(output io.Reader, input io.Writer) *ACPClient {
	return &ACPClient{reader: bufio.NewReader(io.LimitReader(output, maxAgentOutputBytes)), writer: json.NewEncoder(input)}
}

// Complete opens a session in dir and returns the answer. An empty model leaves that to the agent.
func (c *ACPClient) Complete(dir, model, prompt string) (string, error) {
	var agent struct{ ProtocolVersion int }
	if err := c.call("initialize", params{"protocolVersion": acpVersion, "clientCapabilities": params{}}, &agent); err != nil {
		return "", err
	}
	if agent.ProtocolVersion != acpVersion {
		return "", fmt.Errorf("it speaks ACP version %d", agent.ProtocolVersion)
	}
	var session sessionState
	if err := c.call("session/new", params{"cwd": dir, "mcpServers": []any{}}, &session); err != nil {
		return "", err
	}
	c.sessionID = session.SessionID
	if model != "" {
		if err := c.selectModel(session, model); err != nil {
			return "", err
		}
	}

	c.answer.Reset() // What it has said so far is a greeting.
	var turn struct{ StopReason string }
	if err := c.call("session/prompt", params{"sessionId": c.sessionID, "prompt": promptBlocks(prompt)}, &turn); err != nil {
		return "", err
	}
	if turn.StopReason != "end_turn" {
		return "", errors.New("it stopped before the end of its answer")
	}
	if c.answer.Len() == 0 {
		return "", errors.New("its answer is empty")
	}
	return c.answer.String(), nil
}

// selectModel checks the agent's list first, since some agents accept any name and run another model.
func (c *ACPClient) selectModel(session sessionState, model string) error {
	option, hasOption := session.modelOption()
	if !hasOption && slices.Contains(session.Models.AvailableModels, listedModel{model}) {
		return c.call("session/set_model", params{"sessionId": c.sessionID, "modelId": model}, new(any))
	}
	if !option.offers(model) {
		return fmt.Errorf("it does not offer the model %q", model)
	}
	var changed sessionState
	if err := c.call("session/set_config_option", params{"sessionId": c.sessionID, "configId": option.ID, "value": model}, &changed); err != nil {
		return err
	}
	if option, _ = changed.modelOption(); option.CurrentValue != model {
		return fmt.Errorf("it did not change to the model %q", model)
	}
	return nil
}

func promptBlocks(prompt string) []params {
	block := func(text string) params { return params{"type": "text", "text": text} }
	// Agents skip white space before they look for a command.
	if start := strings.TrimSpace(prompt); strings.HasPrefix(start, "/") || strings.HasPrefix(start, "$") {
		return []params{block(wordJoiner), block(prompt), block(wordJoiner)}
	}
	return []params{block(prompt)}
}

// call sends a request, and handles the agent's messages until the response comes.
func (c *ACPClient) call(method string, arguments params, result any) error {
	c.lastID++
	err := c.writer.Encode(params{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": arguments})
	for err == nil {
		var message rpcMessage
		message, err = c.receive()
		switch {
		case err != nil:
		case message.Method != "" && message.ID != nil:
			err = c.decline(message)
		case message.Method == "session/update":
			err = c.collect(message.Params)
		case string(message.ID) != strconv.Itoa(c.lastID):
		case message.Error != nil:
			err = fmt.Errorf("error %d", message.Error.Code)
		default:
			if err = json.Unmarshal(message.Result, result); err == nil {
				return nil
			}
		}
	}
	return fmt.Errorf("%s: %w", method, err)
}

// receive skips lines that are no JSON object, such as a banner.
func (c *ACPClient) receive() (message rpcMessage, err error) {
	for {
		line, err := c.reader.ReadBytes('\n')
		if err != nil {
			return message, fmt.Errorf("its output ended or grew too long: %w", err)
		}
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("{")) {
			err = json.Unmarshal(line, &message)
			return message, err
		}
	}
}

// collect keeps the text of the answer. Thoughts, plans and tool calls are no part of it.
func (c *ACPClient) collect(notification json.RawMessage) error {
	var n struct {
		SessionID string
		Update    struct {
			SessionUpdate string
			Content       json.RawMessage
		}
	}
	if err := json.Unmarshal(notification, &n); err != nil {
		return err
	}
	if n.SessionID != c.sessionID || n.Update.SessionUpdate != "agent_message_chunk" {
		return nil
	}
	var content struct{ Type, Text string }
	err := json.Unmarshal(n.Update.Content, &content)
	if content.Type == "text" {
		c.answer.WriteString(content.Text)
	}
	return err
}

// decline answers a request of the agent's: a completion gets no permission, file or terminal.
func (c *ACPClient) decline(request rpcMessage) error {
	response := params{"jsonrpc": "2.0", "id": request.ID}
	if request.Method == "session/request_permission" {
		response["result"] = params{"outcome": params{"outcome": "cancelled"}}
	} else {
		response["error"] = params{"code": -32601, "message": "Method not found"}
	}
	return c.writer.Encode(response)
}
