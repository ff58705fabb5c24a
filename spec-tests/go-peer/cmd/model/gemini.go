package main

// gemini is Google's generateContent API.
type gemini struct{}

func (gemini) shell(_ request, command string) (string, object) {
	return "run_shell_command", object{"command": command}
}

func (g gemini) whole(r request, answer reply) object {
	return g.finished(g.piece(object{"text": answer.text()}), r, answer)
}

func (g gemini) events(r request, answer reply) (events []object) {
	for _, word := range answer.words {
		events = append(events, g.piece(object{"text": word}))
	}
	if call := answer.call; call != nil {
		events = append(events, g.piece(object{"functionCall": object{"name": call.name, "args": call.arguments}}))
	}
	g.finished(events[len(events)-1], r, answer)
	return events
}

func (gemini) piece(part object) object {
	return object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}}}}
}

// finished marks piece as the last, and returns it.
func (gemini) finished(piece object, r request, answer reply) object {
	piece["modelVersion"] = r.model
	piece["candidates"].([]object)[0]["finishReason"] = answer.ending("STOP", "STOP", "MAX_TOKENS")
	piece["usageMetadata"] = object{"promptTokenCount": 1, "candidatesTokenCount": 2, "totalTokenCount": 3}
	return piece
}
