package main

import (
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

const (
	firstWord = "MOCK "
	lastWord  = "answer"
	narration = "Let me check."
)

// order matches the part of a prompt that asks for the shell, such as RUN[[id]].
var order = regexp.MustCompile(`RUN\[\[(.*?)\]\]`)

// bareOrder matches one that asks for a tool with no arguments, such as CALL[[EnterPlanMode]].
var bareOrder = regexp.MustCompile(`CALL\[\[(\w+)\]\]`)

type object = map[string]any

// A request is a completion request in any of the APIs.
type request struct {
	text   string
	body   object
	model  string
	stream bool
}

// A reply is what the model says, in any of the APIs.
type reply struct {
	words []string
	call  *toolCall
	cut   bool
	// commentary is a message before the answer, which only the Responses API can mark.
	commentary bool
}

type toolCall struct {
	id        string
	name      string
	arguments object
}

// decide answers a side request with an empty object, a tool's result with that result, an order
// with a tool call, and all else with "MOCK answer".
func decide(api api, r request) reply {
	if r.isSideRequest() {
		return reply{words: []string{"{}"}}
	}
	if result := r.toolResult(); result != nil {
		return reply{words: []string{"MOCK result: ", string(encode(result))}}
	}
	if match := order.FindStringSubmatch(r.text); match != nil {
		name, arguments := api.shell(r, match[1])
		return reply{words: []string{narration}, call: &toolCall{newID("call"), name, arguments}}
	}
	if match := bareOrder.FindStringSubmatch(r.text); match != nil {
		return reply{words: []string{narration}, call: &toolCall{newID("call"), match[1], object{}}}
	}
	return reply{words: []string{firstWord, lastWord}}
}

// isSideRequest tells an agent's own question, such as for a title, by its asking for JSON.
func (r request) isSideRequest() bool {
	asksForJSON := func(o object) bool {
		return o["type"] == "json_schema" || o["responseMimeType"] == "application/json"
	}
	return !r.stream || find(r.body, asksForJSON) != nil
}

func (r request) toolResult() object {
	return find(r.body, func(o object) bool {
		kind, _ := o["type"].(string)
		return kind == "tool_result" || strings.HasSuffix(kind, "call_output") ||
			o["role"] == "tool" || o["functionResponse"] != nil
	})
}

// offered returns the first of names that the request offers as a tool. A model may call a tool
// that it was not offered, so failing that it returns the first.
func (r request) offered(names ...string) string {
	isOffered := func(name string) bool {
		return find(r.body, func(o object) bool { return o["name"] == name }) != nil
	}
	return names[max(slices.IndexFunc(names, isOffered), 0)]
}

// find returns an object that matches, from any depth of a JSON value.
func find(value any, matches func(object) bool) object {
	children, _ := value.([]any)
	if o, isObject := value.(object); isObject {
		if matches(o) {
			return o
		}
		for _, child := range o {
			children = append(children, child)
		}
	}
	for _, child := range children {
		if found := find(child, matches); found != nil {
			return found
		}
	}
	return nil
}

func (r reply) text() string { return strings.Join(r.words, "") }

// ending picks an API's word for how the reply ends.
func (r reply) ending(whole, call, cut string) string {
	switch {
	case r.cut:
		return cut
	case r.call != nil:
		return call
	}
	return whole
}

func newID(prefix string) string { return prefix + "_" + rand.Text() }

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}
