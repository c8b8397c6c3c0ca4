use super::*;
use crate::features::Features;

const FLEET: &str = "\
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: arena
spec:
  replicas: 2
  template:
    spec:
      ports:
        - containerPort: 7654
      template:
        spec:
          containers:
            - name: game
";

fn objects(bytes: impl AsRef<[u8]>) -> Vec<Value> {
    read("f.yaml", bytes.as_ref())
        .unwrap()
        .documents
        .into_iter()
        .map(|document| document.object)
        .collect()
}

fn first_fault(text: impl AsRef<[u8]>) -> String {
    match read("f.yaml", text.as_ref()) {
        Ok(manifest) => manifest.documents[0].errors(&Features::ALL)[0].to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn the_way_a_file_was_saved_does_not_matter() {
    let clean = objects(FLEET);
    let json = serde_json::to_string_pretty(&clean[0]).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{FLEET}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(objects(utf16), clean);
    for variant in [
        FLEET.replace('\n', "\r\n"),
        format!("\u{feff}{FLEET}"),
        format!("# A comment\n---\n---\n{FLEET}---\n# Nothing here\n"),
        FLEET.replace("  replicas: 2", "  <<: {replicas: 2}"),
        FLEET.replace(
            "  name: arena",
            "  name: arena\n  uid: a\n  resourceVersion: '7'",
        ) + "status: {replicas: 2}",
        json.replace("  ", "\t"),
        format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{json}]}}"#),
    ] {
        assert_eq!(objects(&variant), clean, "{variant}");
    }
}

#[test]
fn faults_give_the_file_the_line_and_the_fix() {
    for (from, to, start, part) in [
        (
            "replicas",
            "replica",
            "f.yaml:6: spec.replica: unknown field",
            r#"did you mean "replicas"?"#,
        ),
        (
            "containerPort",
            "containerport",
            "f.yaml:10:",
            r#"did you mean "containerPort"?"#,
        ),
        ("7654", "'7654'", "f.yaml:10:", "remove the quotes"),
        (
            "containerPort: 7654",
            "name: game",
            "f.yaml:10: spec.template.spec.ports[0].containerPort",
            "must be defined",
        ),
        ("  replicas", "\treplicas", "f.yaml:6:", "not tabs"),
        (
            "agones.dev/v1",
            "agones.io/v1",
            "f.yaml:1:",
            "agones.dev/v1",
        ),
        (
            "kind: Fleet",
            "kind: Flet",
            "f.yaml:2:",
            r#"did you mean "Fleet"?"#,
        ),
        (
            "kind: Fleet",
            "Kind: Fleet",
            "f.yaml:1:",
            "spelling and case",
        ),
        ("agones.dev/v1", "v1", "f.yaml:1:", "agones.dev/v1"),
    ] {
        let error = first_fault(FLEET.replace(from, to));
        assert!(
            error.starts_with(start) && error.contains(part),
            "{to}: {error}"
        );
    }
    assert!(first_fault(b"kind: Fleet\n# caf\xe9\n").starts_with("f.yaml:2: this is not UTF-8"));
}

#[test]
fn input_past_the_limits_is_refused() {
    assert!(first_fault(vec![b' '; MAX_DOCUMENT_BYTES + 1]).contains("3 MiB"));
    let deep = format!("{}{}", "[".repeat(65), "]".repeat(65));
    assert!(read("f.yaml", deep.as_bytes()).is_err() && read_body(deep.as_bytes()).is_err());

    let mut bomb = String::from("a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n");
    for level in 1..12 {
        bomb += &format!(
            "a{level}: &a{level} [{}]\n",
            vec![format!("*a{}", level - 1); 10].join(", ")
        );
    }
    assert!(read_body(bomb.as_bytes()).is_err());
}

#[test]
fn the_last_of_a_repeated_key_wins_with_a_warning() {
    let repeated = FLEET.replace("  replicas: 2", "  replicas: 9\n  replicas: 2");
    assert_eq!(objects(&repeated), objects(FLEET));
    let warnings = read("f.yaml", repeated.as_bytes()).unwrap().warnings;
    assert!(
        warnings[0]
            .to_string()
            .starts_with("f.yaml:6: replicas is given again")
    );
    assert!(
        read_body(repeated.as_bytes())
            .unwrap_err()
            .contains("duplicate key replicas")
    );
}

#[test]
fn other_programs_kinds_are_set_aside() {
    let claim = "      template:\n        spec:\n          volumes: [{name: a, persistentVolumeClaim: {claimName: saves}}]\n";
    let text = FLEET.replace("      template:\n        spec:\n", claim)
        + "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: saves}}\n"
        + "---\n{apiVersion: v1, kind: Service, metadata: {name: saves}}\n"
        + "---\n{apiVersion: gkehub.cnrm.cloud.google.com/v1, kind: Fleet, metadata: {name: saves}}\n";
    let Manifest {
        documents, foreign, ..
    } = read("f.yaml", text.as_bytes()).unwrap();
    assert_eq!(documents.len(), 1);
    assert_eq!(
        Vec::from_iter(foreign.iter().map(|it| it.is_needed_by(&documents[0]))),
        [true, false, false]
    );
    assert!(
        first_fault("{apiVersion: v1, kind: Configmap}").contains(r#"did you mean "ConfigMap"?"#)
    );
}
