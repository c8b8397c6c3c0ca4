//! Holds the source to its structure. Above all, no crate's top-level modules import each other in a circle.
//!
//! A module imports another if it, or a module inside it, names that one through the crate's root.
//! A name that the root re-exports counts as the module that it comes from.

#![allow(clippy::unwrap_used, reason = "this is how a test fails")]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};
use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// By top-level module, the others that it imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

const CRATES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[test]
fn no_crate_has_an_import_circle() {
    let crates = fs::read_dir(CRATES)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut found = Vec::new();
    for folder in crates.chain([Path::new(CRATES).join("../xtask")]) {
        let imports = imports(&folder.join("src")).unwrap();
        found.extend(
            circle(&imports).map(|circle| format!("{}: {}", folder.display(), circle.join(" -> "))),
        );
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn the_controller_knows_nothing_of_playfab() {
    let files = rust_files(&Path::new(CRATES).join("control/src")).unwrap();
    assert!(files.len() > 10);
    for file in files {
        let text = fs::read_to_string(&file).unwrap().to_lowercase();
        let known =
            ["playfab", "thundernetes", "gsdk", "gameserverbuild"].map(|word| text.contains(word));
        assert_eq!(known, [false; 4], "{}", file.display());
    }
}

fn imports(source: &Path) -> Result<Imports> {
    let root = ["lib.rs", "main.rs"]
        .map(|name| source.join(name))
        .into_iter()
        .find(|path| path.exists());
    let root = root.with_context(|| format!("{} has no root module", source.display()))?;
    let mut imports = Imports::new();
    for file in rust_files(source)?.into_iter().filter(|file| *file != root) {
        let inner = file.strip_prefix(source)?.with_extension("");
        let module = inner
            .iter()
            .next()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        names_from_root(
            tokens(&file)?,
            inner.iter().count(),
            imports.entry(module).or_default(),
        );
    }

    let modules: BTreeSet<_> = imports.keys().cloned().collect();
    let exports = re_exports(tokens(&root)?, &modules);
    let root_words = tokens(&root)?.to_string();
    let from_glob = |name: &String| {
        exports
            .get("*")
            .filter(|_| !root_words.split(' ').any(|word| word == name))
    };
    for (module, names) in &mut imports {
        let sources = names
            .iter()
            .filter_map(|name| modules.get(name).or(exports.get(name)).or(from_glob(name)));
        *names = sources
            .filter(|source| *source != module)
            .cloned()
            .collect();
    }
    Ok(imports)
}

fn rust_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(rust_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs")
            && !path.ends_with("tests.rs")
        {
            files.push(path);
        }
    }
    Ok(files)
}

/// Leaves out the tests at the end of the file, which may use anything.
fn tokens(file: &Path) -> Result<TokenStream> {
    let text = fs::read_to_string(file)?;
    let product = text
        .split("\n#[cfg(test)]\nmod tests {")
        .next()
        .unwrap_or_default();
    product
        .parse()
        .map_err(|error| anyhow!("cannot read {}: {error}", file.display()))
}

/// Adds every name that follows `crate::`, or `depth` times `super::`.
fn names_from_root(tokens: TokenStream, depth: usize, names: &mut BTreeSet<String>) {
    let mut is_at_root = false;
    let mut supers = 0;
    for token in tokens {
        match token {
            TokenTree::Punct(mark) if mark.as_char() == ':' => continue,
            TokenTree::Ident(word) if word == "crate" => {
                is_at_root = true;
                continue;
            }
            TokenTree::Ident(word) if word == "super" => {
                supers += 1;
                is_at_root = supers == depth;
                continue;
            }
            TokenTree::Ident(name) if is_at_root => names.extend([name.to_string()]),
            TokenTree::Group(list) if is_at_root && list.delimiter() == Delimiter::Brace => {
                names.extend(first_words(list.stream()))
            }
            TokenTree::Group(inner) => names_from_root(inner.stream(), depth, names),
            _ => {}
        }
        is_at_root = false;
        supers = 0;
    }
}

/// Returns the first word of each item in a list with commas.
fn first_words(list: TokenStream) -> Vec<String> {
    let words: Vec<_> = list.into_iter().map(|token| token.to_string()).collect();
    words
        .split(|word| word == ",")
        .filter_map(|item| item.first().cloned())
        .collect()
}

/// Returns the module behind each name that the root takes from one with `use`. A glob is the name `*`.
fn re_exports(root: TokenStream, modules: &BTreeSet<String>) -> BTreeMap<String, String> {
    let text = root.to_string();
    let mut exports = BTreeMap::new();
    for statement in text
        .split(';')
        .filter_map(|statement| statement.rsplit_once("use "))
    {
        let mut words = statement
            .1
            .split(|letter: char| !letter.is_alphanumeric() && !"_*".contains(letter));
        if let Some(module) = words.find_map(|word| modules.get(word)) {
            exports.extend(words.map(|name| (name.to_owned(), module.clone())));
        }
    }
    exports
}

/// Returns the modules of some circle, with the first one again at the end.
fn circle(imports: &Imports) -> Option<Vec<&str>> {
    // What is left once every module that imports none of the others has been taken away leads to a circle.
    let mut left: BTreeSet<&str> = imports.keys().map(String::as_str).collect();
    let next = |module: &str, left: &BTreeSet<&str>| {
        imports[module]
            .iter()
            .map(String::as_str)
            .find(|other| left.contains(other))
    };
    while let Some(leaf) = left
        .iter()
        .copied()
        .find(|module| next(module, &left).is_none())
    {
        left.remove(leaf);
    }
    let mut path = vec![*left.first()?];
    loop {
        let module = next(path.last()?, &left)?;
        let earlier = path.iter().position(|seen| *seen == module);
        path.push(module);
        if let Some(start) = earlier {
            return Some(path.split_off(start));
        }
    }
}

fn circle_in(files: &[(&str, &str)]) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("a")).unwrap();
    let root = (
        "lib.rs",
        "mod a; mod b; pub use a::{First, Second, inner::*};",
    );
    for (name, text) in files.iter().chain([&root]) {
        fs::write(folder.path().join(name), text).unwrap();
    }
    circle(&imports(folder.path()).unwrap()).map(|circle| circle.join(" "))
}

#[test]
fn a_circle_is_found_however_it_is_spelt() {
    for back in [
        "use crate::a::First;",
        "use crate::{c, Second};",
        "use super::a;",
        "use crate::Third;",
        "fn f() { m!(crate::First) }",
    ] {
        for (file, forth) in [
            ("a.rs", "use crate::b;"),
            ("a/inner.rs", "use super::super::b;"),
        ] {
            assert_eq!(
                circle_in(&[(file, forth), ("b.rs", back)]).as_deref(),
                Some("a b a"),
                "{back}"
            );
        }
    }
}

#[test]
fn comments_tests_and_a_modules_own_names_make_none() {
    let b = "// crate::a\npub(crate) fn a() {}\n#[cfg(test)]\nmod tests { use crate::a; }";
    assert_eq!(
        circle_in(&[
            ("a.rs", "use crate::{b, First};"),
            ("a/inner.rs", "use super::b;"),
            ("b.rs", b)
        ]),
        None
    );
}
