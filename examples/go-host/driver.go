package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"

	"go.yaml.in/yaml/v3"
)

//go:embed MIGRATION.md
var migrationGuide string

// request has the fields of every operation. A null is read as the zero value.
type request struct {
	Op, Folder, Agent     string
	Protocol              int
	ID, Name, Kind, Model string
	Env                   map[string]string
	Plugin, Package       string
	Webhook, Body         string
	Config                json.RawMessage
	Fields                map[string]any
	Store                 string
	Enabled, Wired        bool
	Broken, Stalled       bool
}

type object = map[string]any

// cannot is the reason why a request is beyond this driver.
type cannot string

func (c cannot) Error() string { return string(c) }

// Driver sets up a Host as the audit asks. It handles one request at a time.
type Driver struct {
	folder, agent string
	host          *Host
	faults        Faults
}

var operations = map[string]func(*Driver, request) (any, error){
	"start":       (*Driver).start,
	"restart":     (*Driver).restart,
	"add_profile": (*Driver).addProfile,
	"trigger":     (*Driver).trigger,
	"mark":        (*Driver).mark,
	"edit_profile": func(d *Driver, r request) (any, error) {
		return nil, d.host.Settings.EditProfile(r.ID, func(p *Profile) { p.Model, p.Env = r.Model, r.Env })
	},
	"set_enabled": func(d *Driver, r request) (any, error) {
		return nil, d.host.Settings.EditProfile(r.ID, func(p *Profile) { p.Enabled = r.Enabled })
	},
	"delete_profile": func(d *Driver, r request) (any, error) { return nil, d.host.Settings.DeleteProfile(r.ID) },
	"set_default":    func(d *Driver, r request) (any, error) { return nil, d.host.Settings.SetDefault(r.ID) },
	"install":        func(d *Driver, r request) (any, error) { return nil, d.host.Install(r.Package) },
	"configure":      func(d *Driver, r request) (any, error) { return nil, d.host.SaveConfig(r.Plugin, r.Config) },
	"wire":           func(d *Driver, _ request) (any, error) { d.wire(); return nil, nil },
	"break":          func(d *Driver, r request) (any, error) { return nil, d.faults.Break(r.Store, r.Plugin, r.Broken) },
	"stall":          func(d *Driver, r request) (any, error) { return nil, d.faults.Stall(r.Store, r.Stalled) },
	"reads":          func(d *Driver, _ request) (any, error) { return d.faults.Reads(), nil },
	"census":         func(d *Driver, _ request) (any, error) { return d.host.Work.Count() },
	"guide":          func(*Driver, request) (any, error) { return object{"text": migrationGuide}, nil },
}

// Handle returns the reply to one line of input.
func (d *Driver) Handle(line []byte) object {
	result, err := d.perform(line)
	var reason cannot
	switch {
	case errors.As(err, &reason):
		return object{"cannot": reason}
	case err != nil:
		return object{"error": err.Error()}
	}
	return object{"ok": result}
}

func (d *Driver) perform(line []byte) (any, error) {
	var r request
	err := json.Unmarshal(line, &r)
	operation, known := operations[r.Op]
	switch {
	case !known && r.Op != "":
		return nil, cannot("unknown op " + r.Op)
	case err != nil:
		return nil, err
	case !known:
		return nil, errors.New("the request has no op")
	case d.host == nil && r.Op != "start":
		return nil, errors.New("the host has not started")
	}
	return operation(d, r)
}

// Close stops the host, with its plugins and agents.
func (d *Driver) Close() {
	if d.host != nil {
		d.host.Close()
		d.host = nil
	}
}

func (d *Driver) start(r request) (any, error) {
	if r.Protocol != 1 || r.Folder == "" {
		return nil, errors.New("start needs protocol 1 and a folder")
	}
	d.folder, d.agent = r.Folder, r.Agent
	_, err := d.restart(request{Wired: true})
	return object{"name": "go-host", "version": "1.0.0"}, err
}

func (d *Driver) restart(r request) (_ any, err error) {
	d.Close()
	if d.host, err = OpenHost(d.folder); err != nil {
		return nil, err
	}
	d.host.Configs = faultyConfigs{d.host.Configs, &d.faults}
	if r.Wired {
		d.wire()
	}
	return nil, d.host.StartPlugins()
}

func (d *Driver) wire() {
	d.host.Wire(faultySettings{d.host.Settings, &d.faults})
}

func (d *Driver) addProfile(r request) (any, error) {
	profile := Profile{Name: r.Name, Command: d.agent, Model: r.Model, Env: r.Env, Enabled: true, InferenceCapable: true}
	switch r.Kind {
	case "eligible":
	case "in_workspace":
		profile.WorkspaceID = "audit"
	case "cli_passthrough":
		profile.CLIPassthrough = true
	case "no_inference":
		profile.InferenceCapable = false
	default:
		return nil, cannot("unknown kind " + r.Kind)
	}
	id, err := d.host.Settings.AddProfile(profile)
	return object{"id": id}, err
}

func (d *Driver) trigger(r request) (any, error) {
	status, err := d.host.PostWebhook(r.Plugin, r.Webhook, []byte(r.Body))
	if err == nil && status >= http.StatusBadRequest {
		err = fmt.Errorf("the webhook answered %d", status)
	}
	return nil, err
}

// mark edits the record behind the host's back, as an older version would have left it.
func (d *Driver) mark(r request) (any, error) {
	path, record := d.host.Registry.recordPath(r.Plugin), object{}
	if err := load(path, yaml.Unmarshal, &record); err != nil {
		return nil, err
	}
	maps.Copy(record, r.Fields)
	return nil, save(path, yaml.Marshal, record)
}
