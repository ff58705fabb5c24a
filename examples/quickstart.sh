#!/bin/sh
# Runs one completion through a plugin process, the host and an agent process, in a scratch home.
set -eu
cd "$(dirname "$0")/.."
cargo build --locked --bin utility-host --example notes
build=$(cd "${CARGO_TARGET_DIR:-target}/debug" && pwd)
PATH=$build:$PATH
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export UTILITY_HOST_HOME="$scratch/home"

mkdir "$scratch/notes"
cp "$build/examples/notes" "$scratch/notes/"
cp examples/notes.yaml "$scratch/notes/manifest.yaml"
utility-host plugin install "$scratch/notes"

utility-host profile add everyday -- utility-host scripted-agent --reply "The default ran."
utility-host profile add careful -- utility-host scripted-agent --reply "The preference ran."
utility-host default set everyday

utility-host plugin call notes --webhook summarize --body "Buy milk."
echo
utility-host plugin config notes set agent_profile=careful
utility-host plugin call notes --webhook summarize --body "Buy milk."
echo
