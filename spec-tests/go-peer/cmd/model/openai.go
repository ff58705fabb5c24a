package main

import (
	"fmt"
	"maps"
	"strings"
)

// responses is the Responses API, which Codex speaks.
type responses struct{}

func (responses) shell(r request, command string) (string, object) {
	switch name := r.offered("exec_command", "shell_command", "exec"); name {
	case "exec_command":
		return name, object{"cmd": command}
	case "shell_command":
		return name, object{"command": command}
	default:
		// This tool takes a script, from which the others are called.
		script := fmt.Sprintf("text((await tools.exec_command({cmd: %q})).output)", command)
		return name, object{"script": script}
	}
}

func (responses) whole(_ request, answer reply) object {
	message := func(phase, text string) object {
		content := []object{{"type": "output_text", "text": text}}
		return object{"id": newID("msg"), "type": "message", "role": "assistant", "phase": phase, "content": content}
	}
	var output []object
	if answer.commentary {
		output = append(output, message("commentary", narration))
	}
	output = append(output, message("final_answer", answer.text()))
	if call := answer.call; call != nil {
		item := object{"call_id": call.id, "name": call.name}
		if script, isScript := call.arguments["script"]; isScript {
			item["type"], item["input"] = "custom_tool_call", script
		} else {
			item["type"], item["arguments"] = "function_call", string(encode(call.arguments))
		}
		output = append(output, item)
	}
	response := object{
		"id":     newID("resp"),
		"status": answer.ending("completed", "completed", "incomplete"),
		"output": output,
		"usage":  object{"input_tokens": 1, "output_tokens": 2, "total_tokens": 3},
	}
	if answer.cut {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	return response
}

func (a responses) events(r request, answer reply) []object {
	response := a.whole(r, answer)
	events := []object{{"type": "response.created", "response": object{"id": response["id"]}}}
	for index, item := range response["output"].([]object) {
		if content, isMessage := item["content"].([]object); isMessage {
			empty := maps.Clone(item)
			empty["content"] = []object{}
			events = append(events, object{"type": "response.output_item.added", "output_index": index, "item": empty})
			for _, word := range strings.SplitAfter(content[0]["text"].(string), " ") {
				events = append(events, object{"type": "response.output_text.delta", "output_index": index, "content_index": 0, "item_id": item["id"], "delta": word})
			}
		}
		events = append(events, object{"type": "response.output_item.done", "output_index": index, "item": item})
	}
	return append(events, object{"type": fmt.Sprint("response.", response["status"]), "response": response})
}

// chat is the Chat Completions API, which opencode, Qwen and pi speak.
type chat struct{}

func (chat) shell(r request, command string) (string, object) {
	name := "bash"
	if strings.Contains(r.text, "Qwen Code") {
		name = "run_shell_command"
	}
	return name, object{"command": command, "description": "A test"}
}

func (c chat) whole(r request, answer reply) object {
	message := object{"role": "assistant", "content": answer.text()}
	return c.envelope(r, object{"message": message, "finish_reason": answer.ending("stop", "tool_calls", "length")})
}

func (c chat) events(r request, answer reply) (events []object) {
	for _, word := range answer.words {
		events = append(events, c.envelope(r, object{"delta": object{"role": "assistant", "content": word}}))
	}
	if call := answer.call; call != nil {
		function := object{"name": call.name, "arguments": string(encode(call.arguments))}
		calls := []object{{"index": 0, "id": call.id, "type": "function", "function": function}}
		events = append(events, c.envelope(r, object{"delta": object{"tool_calls": calls}}))
	}
	last := c.envelope(r, object{"delta": object{}, "finish_reason": answer.ending("stop", "tool_calls", "length")})
	last["usage"] = object{"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 3}
	return append(events, last)
}

func (chat) envelope(r request, choice object) object {
	choice["index"] = 0
	return object{"id": "chat_1", "created": 1, "model": r.model, "choices": []object{choice}}
}
