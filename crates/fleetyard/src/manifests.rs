//! Manifests from files, directories and standard input.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use fleetyard_api::{
    MAX_DOCUMENT_BYTES,
    admission::{Platform, build::check_unique},
    kind::Kind,
    manifest::{self, Document, Manifest, ManifestError},
};

use crate::output;

/// Every object in the `sources`. A directory gives its `.yaml`, `.yml` and `.json` files, and `-` is standard input.
pub fn read_all(sources: &[PathBuf]) -> Result<Manifest> {
    let mut all = Manifest::default();
    for source in sources {
        let before = all.documents.len() + all.foreign.len();
        for file in files_of(source).with_context(|| format!("cannot read {}", source.display()))? {
            let name = if file == Path::new("-") {
                "standard input".into()
            } else {
                file.display().to_string()
            };
            let manifest = manifest::read(
                &name,
                &contents(&file).with_context(|| format!("cannot read {name}"))?,
            )?;
            manifest
                .warnings
                .iter()
                .for_each(|warning| output::warn(format_args!("{warning}")));
            all.documents.extend(manifest.documents);
            all.foreign.extend(manifest.foreign);
        }
        ensure!(
            all.documents.len() + all.foreign.len() > before,
            "{} holds no objects",
            source.display()
        );
    }
    Ok(all)
}

/// The objects of our own kinds. Each of the others is named.
pub fn read(sources: &[PathBuf]) -> Result<Vec<Document>> {
    Ok(skip_foreign(read_all(sources)?))
}

pub fn skip_foreign(manifest: Manifest) -> Vec<Document> {
    for object in &manifest.foreign {
        output::warn(format_args!(
            "{}",
            object.remark("is skipped, because Fleetyard has no such kind")
        ));
    }
    manifest.documents
}

/// Skips foreign kinds like [`skip_foreign`], but fails if one of ours needs what only a cluster could give it.
pub fn for_one_machine(manifest: Manifest) -> Result<Vec<Document>> {
    let needed = manifest.foreign.iter().filter_map(|object| {
        let user = manifest
            .documents
            .iter()
            .find(|document| object.is_needed_by(document))?;
        let (kind, name) = (user.kind.facts().name, user.name().unwrap_or_default());
        Some(object.remark(&format!(
            "is needed by the {kind} {name:?}, and one machine has no such kind"
        )))
    });
    refuse(&needed.collect::<Vec<_>>())?;
    Ok(skip_foreign(manifest))
}

/// Fails with everything that would stop the `documents` from being applied at `platform`.
pub fn check(documents: &[Document], namespace: &str, platform: &dyn Platform) -> Result<()> {
    refuse(&errors(documents, namespace, platform))
}

pub fn errors(
    documents: &[Document],
    namespace: &str,
    platform: &dyn Platform,
) -> Vec<ManifestError> {
    let mut seen = BTreeSet::new();
    let mut errors = Vec::new();
    for (index, document) in documents.iter().enumerate() {
        errors.extend(document.errors(platform));
        if document.kind == Kind::GameServerBuild {
            let is_neighbour = |other: &&Document| {
                other.kind == document.kind
                    && other.namespace().unwrap_or(namespace)
                        == document.namespace().unwrap_or(namespace)
            };
            let earlier = documents[..index]
                .iter()
                .filter(is_neighbour)
                .map(|other| &other.object);
            errors.extend(
                check_unique(&document.object, earlier).map(|problem| document.locate(&problem)),
            );
        }
        if document.kind == Kind::GameServerAllocation {
            errors.push(document.error(
                "kind",
                "an allocation is not applied; send it with `fleetyard allocate -f`".into(),
            ));
        } else if let Some(name) = document.name()
            && !seen.insert((
                document.kind,
                document.namespace().unwrap_or(namespace),
                name,
            ))
        {
            errors.push(document.error(
                "metadata.name",
                format!("{} {name:?} is given twice", document.kind.facts().name),
            ));
        }
    }
    errors
}

pub fn refuse(errors: &[ManifestError]) -> Result<()> {
    match errors {
        [] => Ok(()),
        [error] => bail!("{error}"),
        _ => bail!(
            "{} problems:\n  {}",
            errors.len(),
            errors
                .iter()
                .map(ManifestError::to_string)
                .collect::<Vec<_>>()
                .join("\n  ")
        ),
    }
}

fn files_of(source: &Path) -> io::Result<Vec<PathBuf>> {
    if !source.is_dir() {
        return Ok(vec![source.into()]);
    }
    let mut files = fs::read_dir(source)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| {
        let is_hidden = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_manifest = |ending: &std::ffi::OsStr| {
            ["yaml", "yml", "json"]
                .iter()
                .any(|known| ending.eq_ignore_ascii_case(known))
        };
        !is_hidden && !path.is_dir() && path.extension().is_some_and(is_manifest)
    });
    files.sort();
    Ok(files)
}

/// Reads one byte past the limit, which is enough for the manifest to be refused.
pub fn contents(file: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> = if file == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(file)?)
    };
    let mut bytes = Vec::new();
    input
        .take(MAX_DOCUMENT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
