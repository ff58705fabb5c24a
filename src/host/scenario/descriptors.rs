//! The Host service's methods, from our `.proto` or from one that a user gives.

use std::path::Path;
use std::sync::LazyLock;

use prost_reflect::{DescriptorPool, MethodDescriptor};

use crate::package::{At, Error, yaml};

const SERVICE: &str = "kandev.plugin.v1.Host";
/// Bounds a chain of imports, which may be a cycle.
const MAX_IMPORT_DEPTH: usize = 16;

static OURS: LazyLock<DescriptorPool> = LazyLock::new(|| {
    let source = include_str!("../../../proto/plugin.proto");
    let (file, mut pool) = (protox_parse::parse("plugin.proto", source), DescriptorPool::global());
    pool.add_file_descriptor_proto(file.expect("it parses")).expect("the build has compiled it");
    pool
});

/// The method `name` in our own `.proto`.
pub(super) fn our_method(name: &str) -> Option<MethodDescriptor> {
    method(&OURS, name)
}

pub(super) fn method(pool: &DescriptorPool, name: &str) -> Option<MethodDescriptor> {
    pool.get_service_by_name(SERVICE)?.methods().find(|method| method.name() == name)
}

/// Compiles the file at `path`. Its imports are protobuf's own, or lie in a folder above it.
pub(super) fn compile(path: &Path) -> Result<DescriptorPool, Error> {
    let mut pool = DescriptorPool::global();
    add(&mut pool, &path.file_name().unwrap_or_default().to_string_lossy(), path, 0)?;
    if pool.get_service_by_name(SERVICE).is_none() {
        return Err(format!("it has no service {SERVICE}")).at(path);
    }
    Ok(pool)
}

fn add(pool: &mut DescriptorPool, name: &str, path: &Path, depth: usize) -> Result<(), Error> {
    if depth > MAX_IMPORT_DEPTH {
        return Err(format!("its imports form a cycle, or are over {MAX_IMPORT_DEPTH} deep"))
            .at(path);
    }
    let source = String::from_utf8(yaml::read(path).at(path)?).at(path)?;
    let source = source.trim_start_matches('\u{feff}');
    let located = |error: protox_parse::ParseError| {
        let before = error.span().and_then(|span| source.get(..span.start)).unwrap_or(source);
        format!("line {}: {error}", before.matches('\n').count() + 1)
    };
    let file = protox_parse::parse(name, source).map_err(located).at(path)?;
    for import in &file.dependency {
        if pool.get_file_by_name(import).is_none() {
            let found = path.ancestors().skip(1).map(|it| it.join(import)).find(|it| it.is_file());
            let found = found.ok_or_else(|| format!("its import {import:?} is not found"));
            add(pool, import, &found.at(path)?, depth + 1)?;
        }
    }
    pool.add_file_descriptor_proto(file).at(path)
}
