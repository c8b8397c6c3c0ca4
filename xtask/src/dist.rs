//! The static program, and an image of it, made without a registry or a container engine.

use std::{
    collections::BTreeMap,
    env::consts::ARCH,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use data_encoding::HEXLOWER;
use serde_json::json;
use tar::{Builder, EntryType, Header};

use crate::shell::{Run, cargo, command};

/// What the chart names by default.
pub const IMAGE: &str = concat!("localhost/fleetyard:", env!("CARGO_PKG_VERSION"));
pub const BUSYBOX_IMAGE: &str = "localhost/busybox:1";
pub const IMAGE_ARCHIVE: &str = "dist/fleetyard-image.tar";

pub fn release() -> Result<()> {
    publish(&build_static("--package fleetyard")?.join("fleetyard"))
}

/// Builds the selected packages for release, and returns the folder that holds their programs.
pub fn build_static(selection: &str) -> Result<PathBuf> {
    // Naming the target keeps the static flag away from build scripts and macros.
    let target = format!("{ARCH}-unknown-linux-gnu");
    cargo(&format!(
        "build --locked --profile dist {selection} --target {target} --target-dir target/static"
    ))
    .env("RUSTFLAGS", "-C target-feature=+crt-static")
    .run()?;
    Ok(Path::new("target/static").join(target).join("dist"))
}

/// Puts the program, and an image of it, in `dist`.
pub fn publish(program: &Path) -> Result<()> {
    fs::create_dir_all("dist")?;
    // Removed first, because a program that is running cannot be overwritten.
    fs::remove_file("dist/fleetyard").ok();
    fs::copy(program, "dist/fleetyard")?;
    fs::write(IMAGE_ARCHIVE, image(IMAGE, program, &[])?)?;
    println!("Wrote dist/fleetyard, and {IMAGE_ARCHIVE} as {IMAGE}");
    Ok(())
}

/// An image of the debug build that the tests run, which spares them a second build.
pub fn test_image() -> Result<Vec<u8>> {
    cargo("test --locked --test e2e --no-run").run()?;
    image(IMAGE, Path::new("target/debug/fleetyard"), &[])
}

pub fn busybox_image() -> Result<Vec<u8>> {
    image(BUSYBOX_IMAGE, Path::new("/bin/busybox"), &[])
}

/// An image of one program and the libraries that it needs, in the format of `docker save`.
/// Equal inputs give equal bytes.
pub fn image(reference: &str, program: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let mut files = BTreeMap::from([(format!("usr/local/bin/{name}"), fs::read(program)?)]);
    let needed = command("ldd").arg(program).read().unwrap_or_default();
    for library in needed
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('/'))
    {
        files.insert(library.into(), fs::read(Path::new("/").join(library))?);
    }
    let folders = files.keys().flat_map(|path| {
        path.match_indices('/')
            .map(|(end, _)| path[..=end].to_owned())
    });
    files.extend(
        folders
            .map(|folder| (folder, Vec::new()))
            .collect::<Vec<_>>(),
    );
    let layer = archive(
        &files
            .iter()
            .map(|(path, bytes)| (path.as_str(), &bytes[..]))
            .collect::<Vec<_>>(),
    )?;
    let digest = HEXLOWER.encode(ring::digest::digest(&ring::digest::SHA256, &layer).as_ref());
    let config = json!({
        "architecture": if ARCH == "aarch64" { "arm64" } else { "amd64" },
        "os": "linux",
        "config": {"User": "1000:1000", "Env": ["PATH=/usr/local/bin"], "Entrypoint": ([&[&*name], arguments].concat())},
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{digest}")]},
    });
    let manifest =
        json!([{"Config": "config.json", "RepoTags": [reference], "Layers": ["layer.tar"]}]);
    archive(&[
        ("config.json", config.to_string().as_bytes()),
        ("layer.tar", &layer),
        ("manifest.json", manifest.to_string().as_bytes()),
    ])
}

/// A path that ends in `/` is a directory.
fn archive(entries: &[(&str, &[u8])]) -> Result<Vec<u8>> {
    let mut archive = Builder::new(Vec::new());
    for (path, contents) in entries {
        let mut header = Header::new_ustar();
        header.set_entry_type(if path.ends_with('/') {
            EntryType::Directory
        } else {
            EntryType::Regular
        });
        header.set_mode(0o755);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(contents.len() as u64);
        archive.append_data(&mut header, path, *contents)?;
    }
    Ok(archive.into_inner()?)
}
