//! The static program, and an image of it, made without a registry or a container engine.

use std::{env::consts::ARCH, fs, path::Path};

use anyhow::Result;
use serde_json::json;
use tar::{Builder, EntryType, Header};

use crate::shell::{Run, cargo};

/// What the chart names by default.
pub const IMAGE: &str = concat!("localhost/fleetyard:", env!("CARGO_PKG_VERSION"));
pub const IMAGE_ARCHIVE: &str = "dist/fleetyard-image.tar";

#[derive(Clone, Copy)]
pub enum Profile {
    Release,
    /// Builds in a fifth of the time.
    Dev,
}

pub fn build(profile: Profile) -> Result<()> {
    let (name, folder) = match profile {
        Profile::Release => ("release", "release"),
        Profile::Dev => ("dev", "debug"),
    };
    // Naming the target keeps the static flag away from build scripts and macros.
    let target = format!("{ARCH}-unknown-linux-gnu");
    cargo(&format!(
        "build --locked --profile {name} --package fleetyard --target {target} --target-dir target/static"
    ))
    .env("RUSTFLAGS", "-C target-feature=+crt-static -C strip=symbols")
    .run()?;
    let built = Path::new("target/static").join(target).join(folder).join("fleetyard");
    fs::create_dir_all("dist")?;
    // Removed first, because a program that is running cannot be overwritten.
    fs::remove_file("dist/fleetyard").ok();
    fs::copy(&built, "dist/fleetyard")?;
    fs::write(IMAGE_ARCHIVE, image(IMAGE, &built, &[])?)?;
    println!("Wrote dist/fleetyard, and {IMAGE_ARCHIVE} as {IMAGE}");
    Ok(())
}

/// An image of one static program, in the format of `docker save`. Equal inputs give equal bytes.
pub fn image(reference: &str, program: &Path, arguments: &[&str]) -> Result<Vec<u8>> {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let layer = archive(&[
        ("usr/", &[]),
        ("usr/local/", &[]),
        ("usr/local/bin/", &[]),
        (&format!("usr/local/bin/{name}"), &fs::read(program)?),
    ])?;
    let digest: String = ring::digest::digest(&ring::digest::SHA256, &layer)
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let config = json!({
        "architecture": if ARCH == "aarch64" { "arm64" } else { "amd64" },
        "os": "linux",
        "config": {"User": "1000:1000", "Env": ["PATH=/usr/local/bin"], "Entrypoint": ([&[&*name], arguments].concat())},
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{digest}")]},
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": [reference], "Layers": ["layer.tar"]}]);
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
        header.set_entry_type(if path.ends_with('/') { EntryType::Directory } else { EntryType::Regular });
        header.set_mode(0o755);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(contents.len() as u64);
        archive.append_data(&mut header, path, *contents)?;
    }
    Ok(archive.into_inner()?)
}
