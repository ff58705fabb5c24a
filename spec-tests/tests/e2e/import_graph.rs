//! Which file of a crate imports which, with each name followed to the file that defines it.
//!
//! This reads tokens, not a syntax tree, so that it also sees the paths in macro calls.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The segments of a path, such as `["crate", "host", "Home"]`.
type Segments = Vec<String>;

/// One name that a file takes from elsewhere. Files are named from the crate's source folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Import {
    pub(crate) by: String,
    /// The path as it is written.
    pub(crate) written: String,
    pub(crate) source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Source {
    /// An item that this file defines.
    Item(String),
    /// The module in this file, by name alone. What is then taken from it is an import of its own.
    Module(String),
    /// All that the module in this file has. The names that come this way are not followed.
    Glob(String),
    /// The full path of something in another crate.
    External(String),
}

#[derive(Default)]
struct Module {
    file: String,
    /// What its `use` lines bring in, by local name.
    uses: BTreeMap<String, Segments>,
    /// Every path in its code, those of `use` lines included.
    paths: BTreeSet<Segments>,
}

/// What a path names: `rest` inside `module`, or in another crate if there is no module.
struct Resolved {
    module: Option<Segments>,
    rest: Segments,
}

struct Modules(BTreeMap<Segments, Module>);

/// Every import of the crate whose `lib.rs` is in `folder`.
pub(crate) fn imports(folder: &Path) -> BTreeSet<Import> {
    let mut modules = Modules(BTreeMap::new());
    modules.read_file(folder, Vec::new(), "lib.rs".into());
    let mut imports = BTreeSet::new();
    for (name, module) in &modules.0 {
        for path in &module.paths {
            let Resolved { module: found, rest } = modules.resolve(name, path);
            let source = match found.map(|found| modules.0[&found].file.clone()) {
                None => Source::External(rest.join("::")),
                Some(file) if file == module.file => continue,
                Some(file) if rest.is_empty() => Source::Module(file),
                Some(file) if rest == ["*"] => Source::Glob(file),
                Some(file) => Source::Item(file),
            };
            imports.insert(Import { by: module.file.clone(), written: path.join("::"), source });
        }
    }
    imports
}

impl Modules {
    fn read_file(&mut self, folder: &Path, name: Segments, file: String) {
        let tokens = fs::read_to_string(folder.join(&file)).unwrap().parse().unwrap();
        self.0.insert(name.clone(), Module { file, ..Module::default() });
        self.read(folder, &name, tokens);
    }

    fn read(&mut self, folder: &Path, name: &Segments, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            let module = self.0.get_mut(name).unwrap();
            match (first, after) {
                (TokenTree::Group(group), _) => self.read(folder, name, group.stream()),
                // The path in `pub(in crate::host)` imports nothing.
                (TokenTree::Ident(word), [TokenTree::Group(_), after @ ..]) if word == "pub" => {
                    rest = after;
                }
                (TokenTree::Ident(word), [TokenTree::Ident(child), body, after @ ..])
                    if word == "mod" =>
                {
                    let child = [name, &[child.to_string()][..]].concat();
                    if let TokenTree::Group(body) = body {
                        let inline = Module { file: module.file.clone(), ..Module::default() };
                        self.0.insert(child.clone(), inline);
                        self.read(folder, &child, body.stream());
                    } else {
                        let files = [".rs", "/mod.rs"].map(|ending| child.join("/") + ending);
                        let file = files.into_iter().find(|file| folder.join(file).exists());
                        self.read_file(folder, child, file.expect("a module in its usual place"));
                    }
                    rest = after;
                }
                // `use<'a>` is a bound, not an import.
                (TokenTree::Ident(word), [next, ..]) if word == "use" && !is(next, '<') => {
                    let end = after.iter().position(|token| is(token, ';')).unwrap();
                    module.read_use(Vec::new(), &after[..end]);
                    rest = &after[end..];
                }
                (TokenTree::Ident(word), _) => {
                    let mut path = vec![word.to_string()];
                    while let [a, b, TokenTree::Ident(next), after @ ..] = rest
                        && is(a, ':')
                        && is(b, ':')
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    if path.len() > 1 {
                        module.paths.insert(path);
                    }
                }
                _ => {}
            }
        }
    }

    fn resolve(&self, from: &Segments, path: &[String]) -> Resolved {
        let mut at = Resolved { module: Some(from.clone()), rest: Vec::new() };
        for (index, segment) in path.iter().enumerate() {
            let Some(module) = at.module.clone().filter(|_| at.rest.is_empty()) else {
                at.rest.push(segment.clone());
                continue;
            };
            match segment.as_str() {
                "crate" => at.module = Some(Vec::new()),
                "super" => at.module = Some(module[..module.len() - 1].into()),
                "self" => {}
                "*" => at.rest.push(segment.clone()),
                _ => {
                    // An unknown first segment is another crate, or a type of this very file.
                    let module_if_known = (index > 0).then(|| module.clone());
                    let unknown = Resolved { module: module_if_known, rest: vec![segment.clone()] };
                    at = self.look_up(&module, segment).unwrap_or(unknown);
                }
            }
        }
        at
    }

    /// Follows `name` if `module` has it as a child or takes it from elsewhere.
    fn look_up(&self, module: &Segments, name: &str) -> Option<Resolved> {
        let child = [module, &[name.into()][..]].concat();
        if self.0.contains_key(&child) {
            return Some(Resolved { module: Some(child), rest: Vec::new() });
        }
        match self.0[module].uses.get(name)? {
            // As in `use async_trait::async_trait`.
            path if path[0] == name => Some(Resolved { module: None, rest: path.clone() }),
            path => Some(self.resolve(module, path)),
        }
    }
}

impl Module {
    /// Reads one tree of a `use` line, such as `a::{self, b as c, d::*}`.
    fn read_use(&mut self, mut path: Segments, tree: &[TokenTree]) {
        let mut alias = None;
        for (index, token) in tree.iter().enumerate() {
            match token {
                TokenTree::Group(list) if list.delimiter() == Delimiter::Brace => {
                    let list = Vec::from_iter(list.stream());
                    let trees = list.split(|token| is(token, ',')).filter(|tree| !tree.is_empty());
                    return trees.for_each(|tree| self.read_use(path.clone(), tree));
                }
                TokenTree::Ident(word) if word == "as" => {
                    alias = Some(tree[index + 1].to_string());
                    break;
                }
                TokenTree::Ident(word) if word != "self" || path.is_empty() => {
                    path.push(word.to_string());
                }
                _ if is(token, '*') => path.push("*".into()),
                _ => {}
            }
        }
        self.paths.insert(path.clone());
        let name = alias.unwrap_or_else(|| path.last().unwrap().clone());
        self.uses.insert(name, path);
    }
}

fn is(token: &TokenTree, punctuation: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == punctuation)
}
