//! One operator's machine in a temporary folder.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::process_table::{Process, live_processes};
use super::{Finished, Record, Running, repository, tool, wait_until};

/// A folder with `home/`, `tmp/` and `bin/utility-host`. Commands run in it and inherit no
/// variable.
pub struct Scratch {
    _folder: TempDir,
    root: PathBuf,
}

impl Scratch {
    /// `host` is the `utility-host` executable.
    pub fn new(host: impl AsRef<Path>) -> Self {
        // Under /tmp, since the host keeps its sockets out of a TMPDIR with a long path.
        let folder = tempfile::Builder::new().prefix("e2e").tempdir_in("/tmp").unwrap();
        let scratch = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for name in ["bin", "tmp", "user"] {
            fs::create_dir(scratch.path(name)).unwrap();
        }
        symlink(host, scratch.path("bin/utility-host")).unwrap();
        scratch
    }

    /// A path inside it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Writes a file, with the folders above it, and returns its full path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// Writes a shell script, and returns its full path.
    pub fn script(&self, name: &str, body: &str) -> String {
        let path = self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Reads a file. One that is not there is empty.
    pub fn read(&self, name: &str) -> String {
        let path = self.path(name);
        if path.exists() { fs::read_to_string(path).unwrap() } else { String::new() }
    }

    /// Any program, with this folder's environment.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(&self.root).stdin(Stdio::null());
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command.env("HOME", self.path("user")).env("TMPDIR", self.path("tmp"));
        command.env("UTILITY_HOST_HOME", self.path("home"));
        command
    }

    /// `utility-host`, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(self.path("bin/utility-host"));
        command.args(line.split_whitespace());
        command
    }

    /// Runs `utility-host` with the words of `line`.
    pub fn run(&self, line: &str) -> Finished {
        self.run_with(line, &[])
    }

    /// The same, followed by arguments that are not split.
    pub fn run_with(&self, line: &str, arguments: &[&str]) -> Finished {
        Running::start(self.command(line).args(arguments)).finish()
    }

    /// The same, with `input` on standard input.
    pub fn pipe(&self, line: &str, input: impl AsRef<[u8]>) -> Finished {
        let input = File::open(self.write("input", input)).unwrap();
        Running::start(self.command(line).stdin(input)).finish()
    }

    /// Adds a profile whose scripted agent answers `from ID` and records its prompts.
    pub fn profile(&self, id: &str) {
        self.profile_with(id, "", "");
    }

    /// The same, with the words of `options` for `profile add` and of `script` for the agent.
    pub fn profile_with(&self, id: &str, options: &str, script: &str) {
        let record = self.path("records").display().to_string();
        let line = format!(
            "profile add {id} {options} -- utility-host scripted-agent {script} \
             --label {id} --record {record} --reply"
        );
        self.run_with(&line, &[&format!("from {id}")]).ok();
    }

    /// What the scripted agents were asked since the last look (R17).
    pub fn take_records(&self) -> Vec<Record> {
        let lines = self.read("records");
        self.write("records", "");
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The profiles that ran since the last look, from the agents' side.
    pub fn ran(&self) -> Vec<String> {
        self.take_records().into_iter().map(|record| record.label).collect()
    }

    /// Makes the folder `name`, with `manifest` and a copy of `executable` named `as_name`.
    pub fn plugin_folder(&self, name: &str, manifest: &Path, executable: &Path, as_name: &str) {
        self.write(&format!("{name}/manifest.yaml"), fs::read(manifest).unwrap());
        fs::copy(executable, self.path(name).join(as_name)).unwrap();
    }

    /// Makes the folder `notes`, for the example plugin whose executable is `notes`.
    pub fn notes_folder(&self, notes: impl AsRef<Path>) {
        self.plugin_folder("notes", &repository("examples/notes.yaml"), notes.as_ref(), "notes");
    }

    /// Makes the folder `go-peer`, for the Go plugin.
    pub fn go_peer_folder(&self) {
        let manifest = repository("spec-tests/go-peer/cmd/plugin/manifest.yaml");
        self.plugin_folder("go-peer", &manifest, &tool("go/plugin"), "plugin");
    }

    /// One plugin's entry in `plugin list --json`, or null.
    pub fn listed(&self, id: &str) -> Value {
        let all = self.run("plugin list --json").json();
        all.as_array().unwrap().iter().find(|entry| entry["id"] == id).cloned().unwrap_or_default()
    }

    /// The live processes that were started from here, each with its command line.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let marks = [self.path("tmp"), self.agents_folder()].map(|it| it.display().to_string());
        let is_ours = |Process { command, environment, .. }: &Process| {
            marks.iter().any(|mark| command.contains(mark) || environment.contains(mark))
        };
        live_processes().into_iter().filter(is_ours).map(|it| (it.pid, it.command)).collect()
    }

    /// The folder under which its agents work.
    pub fn agents_folder(&self) -> PathBuf {
        self.path("user/.cache/utility-host/agents")
    }

    /// The names in its TMPDIR and in its agents' folder.
    pub fn temporary_files(&self) -> Vec<PathBuf> {
        let agents = fs::read_dir(self.agents_folder()).into_iter().flatten();
        let entries = fs::read_dir(self.path("tmp")).unwrap().chain(agents);
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// Waits until no process, socket or temporary folder is left.
    #[track_caller]
    pub fn assert_nothing_left(&self) {
        wait_until("every process to end", || self.processes().is_empty());
        assert_eq!(self.temporary_files(), [] as [PathBuf; 0]);
    }
}
