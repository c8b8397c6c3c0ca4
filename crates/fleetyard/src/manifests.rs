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
    admission::{Site, build::check_unique},
    kind::Kind,
    manifest::{self, Document, Fault},
};

/// Every object in the `sources`. A directory gives its `.yaml`, `.yml` and `.json` files, and `-` is standard input.
pub fn read(sources: &[PathBuf]) -> Result<Vec<Document>> {
    let mut documents = Vec::new();
    for source in sources {
        let before = documents.len();
        for file in files_of(source).with_context(|| format!("cannot read {}", source.display()))? {
            let name =
                if file == Path::new("-") { "standard input".into() } else { file.display().to_string() };
            documents.extend(manifest::read(
                &name,
                &contents(&file).with_context(|| format!("cannot read {name}"))?,
            )?);
        }
        ensure!(documents.len() > before, "{} holds no objects", source.display());
    }
    Ok(documents)
}

/// Fails with everything that would stop the `documents` from being applied at `site`.
pub fn check(documents: &[Document], namespace: &str, site: &dyn Site) -> Result<()> {
    refuse(&faults(documents, namespace, site))
}

pub fn faults(documents: &[Document], namespace: &str, site: &dyn Site) -> Vec<Fault> {
    let mut seen = BTreeSet::new();
    let mut faults = Vec::new();
    for (index, document) in documents.iter().enumerate() {
        faults.extend(document.faults(site));
        if document.kind == Kind::GameServerBuild {
            let is_neighbour = |other: &&Document| {
                other.kind == document.kind
                    && other.namespace().unwrap_or(namespace) == document.namespace().unwrap_or(namespace)
            };
            let earlier = documents[..index].iter().filter(is_neighbour).map(|other| &other.object);
            faults.extend(check_unique(&document.object, earlier).map(|problem| document.locate(&problem)));
        }
        if document.kind == Kind::GameServerAllocation {
            faults.push(
                document.fault(
                    "kind",
                    "an allocation is not applied; send it with `fleetyard allocate -f`".into(),
                ),
            );
        } else if let Some(name) = document.name()
            && !seen.insert((document.kind, document.namespace().unwrap_or(namespace), name))
        {
            faults.push(
                document.fault(
                    "metadata.name",
                    format!("{} {name:?} is given twice", document.kind.facts().name),
                ),
            );
        }
    }
    faults
}

pub fn refuse(faults: &[Fault]) -> Result<()> {
    match faults {
        [] => Ok(()),
        [fault] => bail!("{fault}"),
        _ => bail!(
            "{} problems:\n  {}",
            faults.len(),
            faults.iter().map(Fault::to_string).collect::<Vec<_>>().join("\n  ")
        ),
    }
}

fn files_of(source: &Path) -> io::Result<Vec<PathBuf>> {
    if !source.is_dir() {
        return Ok(vec![source.into()]);
    }
    let mut files = fs::read_dir(source)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| {
        let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let is_manifest = |ending: &std::ffi::OsStr| {
            ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known))
        };
        !is_hidden && !path.is_dir() && path.extension().is_some_and(is_manifest)
    });
    files.sort();
    Ok(files)
}

/// Reads one byte past the limit, which is enough for the manifest to be refused.
fn contents(file: &Path) -> io::Result<Vec<u8>> {
    let input: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut bytes = Vec::new();
    input.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
