//! Manifests as people write them, through `check` and `apply`.

use std::fs::{self, File};

use crate::support::*;

const CLEAN: &str = include_str!("../../../../../examples/fleet.yaml");

/// Its standard output and standard error.
fn check(arguments: &[&str]) -> (bool, String) {
    let output = fleetyard().arg("check").args(arguments).output().unwrap();
    (
        output.status.success(),
        String::from_utf8([output.stderr, output.stdout].concat()).unwrap(),
    )
}

#[tokio::test]
async fn however_a_manifest_arrives_it_is_the_same_fleet() {
    let mut yard = Yard::on_machine(&["examples/fleet.yaml"]).await;
    let stored = async |yard: &Yard| {
        yard.get::<Fleet>("example")
            .await
            .map(|fleet| (fleet.metadata.generation, fleet.spec))
    };
    let (before, shown) = (
        stored(&yard).await,
        yard.cli(&["get", "fleets", "-o", "yaml"]).await.unwrap(),
    );
    let wide = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(bytes)
            .collect::<Vec<_>>()
    };
    let anchored = CLEAN
        .replace("  name: example", "  name: example\n  <<: &none {}")
        .replace(
            "- name: game\n          port",
            "- name: &game game\n          port",
        )
        .replace("- name: game", "- name: *game");
    let folder = yard.machine().scratch.path().join("manifests");
    fs::create_dir(&folder).unwrap();

    for contents in [
        wide(&CLEAN.replace('\n', "\r\n"), u16::to_le_bytes),
        wide(CLEAN, u16::to_be_bytes),
        format!("\u{feff}---\n# Nothing\n---\n{anchored}...\n---\n").into(),
        yard.cli(&["get", "fleet", "example", "-o", "json"])
            .await
            .unwrap()
            .into(),
        shown.into(),
    ] {
        fs::write(folder.join("Fleet.YML"), contents).unwrap();
        assert_eq!(
            check(&[folder.to_str().unwrap()]),
            (true, "1 object is valid\n".into())
        );
        yard.cli(&["apply", folder.to_str().unwrap()])
            .await
            .unwrap();
        let piped = yard
            .machine()
            .command(&["apply", "-"])
            .stdin(File::open(folder.join("Fleet.YML")).unwrap())
            .output()
            .unwrap();
        assert_eq!(
            (&piped.stdout[..], stored(&yard).await),
            (&b"fleet/example unchanged\n"[..], before.clone())
        );
    }
}

#[test]
fn check_names_every_mistake_and_every_field_that_has_no_effect() {
    let instance = Instance::new();
    let limits = format!(
        "{CLEAN}              resources: {{limits: {{cpu: 1}}}}\n          nodeSelector: {{pool: games}}\n"
    );
    let file = instance.write("limits.yaml", limits);
    let (is_valid, said) = check(&[&file]);
    assert!(
        is_valid
            && said.contains(
                "limits.yaml:18: spec.template.spec.template.spec.containers[0].resources has no effect"
            ),
        "{said}"
    );
    assert!(
        said.contains(
            "limits.yaml:19: spec.template.spec.template.spec.nodeSelector has no effect"
        ),
        "{said}"
    );
    let (_, said) = check(&["--kubernetes", &file]);
    assert!(
        said.contains("image is needed") && !said.contains("no effect"),
        "{said}"
    );

    let labels = "  name: example\n  labels:\n    agones.dev/tier: 1";
    let (is_valid, said) = check(&[&instance.write(
        "bad.yaml",
        CLEAN
            .replace("replicas", "Replicas")
            .replace("  name: example", labels),
    )]);
    assert!(
        !is_valid
            && said
                .contains(r#"bad.yaml:9: spec.Replicas: unknown field; did you mean "replicas"?"#),
        "{said}"
    );
    assert!(
        said.contains("bad.yaml:7: metadata.labels[agones.dev/tier]")
            && said.contains("put it in quotes"),
        "{said}"
    );

    assert_eq!(
        check(&[
            "examples",
            "examples/options",
            "examples/requests",
            "examples/thundernetes"
        ]),
        (true, "10 objects are valid\n".into())
    );
    assert!(check(&["--kubernetes", "examples/kubernetes"]).0);
}

#[test]
fn a_kind_that_is_not_ours_is_passed_over_unless_a_fleet_needs_it() {
    let instance = Instance::new();
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: saves}}\n---\n";
    let unused = instance.write("unused.yaml", format!("{claim}{CLEAN}"));
    let (is_valid, said) = check(&[&unused]);
    assert!(
        is_valid && said.contains(r#"unused.yaml:1: PersistentVolumeClaim "saves" is skipped"#),
        "{said}"
    );

    let volume = "              image: game\n          volumes: [{name: a, persistentVolumeClaim: {claimName: saves}}]\n";
    let needed = instance.write("needed.yaml", format!("{claim}{CLEAN}{volume}"));
    let (is_valid, said) = check(&[&needed]);
    assert!(
        !is_valid && said.contains(r#"is needed by the Fleet "example""#),
        "{said}"
    );
    let (is_valid, said) = check(&["--kubernetes", &needed]);
    assert!(is_valid && !said.contains("saves"), "{said}");
}
