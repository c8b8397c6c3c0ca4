//! The Matches API, as Python's tools see it.

use std::process::Command;

use crate::support::*;

/// Returns a command that trusts the machine's authority, and the API's URL.
async fn tool(yard: &Yard, program: &str) -> (Command, String) {
    let instance = yard.instance.as_ref().unwrap();
    let authority = instance.data_dir().join("tls/ca.crt");
    let mut command = Command::new(program);
    command
        .current_dir(instance.scratch.path())
        .env("SSL_CERT_FILE", &authority)
        .env("REQUESTS_CA_BUNDLE", authority);
    command
        .env("NO_PROXY", "127.0.0.1")
        .env("no_proxy", "127.0.0.1");
    (command, format!("https://{}", yard.front_door().await.0))
}

async fn succeeds(yard: &mut Yard, mut command: Command) {
    let output = yard.machine().scratch.path().join("output");
    let file = std::fs::File::create(&output).unwrap();
    command.stdout(file.try_clone().unwrap()).stderr(file);
    let status = tokio::process::Command::from(command)
        .kill_on_drop(true)
        .status()
        .await
        .unwrap();
    assert!(
        status.success(),
        "{}",
        std::fs::read_to_string(output).unwrap()
    );
}

#[tokio::test]
#[ignore = "needs Python's tools: cargo xtask test-clients"]
async fn schemathesis_finds_nothing() {
    let mut yard = Yard::on_machine(&[]).await;
    yard.warm(yard.dev_fleet("example", 200, json!({}))).await;
    let token = run(yard
        .machine()
        .command(&["key", "create", "fuzzer", "--role", "operator", "-A"]))
    .await
    .unwrap();
    let (mut schemathesis, url) = tool(&yard, "schemathesis").await;
    schemathesis.args([
        "--config-file",
        &format!("{ROOT}/crates/fleetyard/tests/e2e/clients/schemathesis.toml"),
    ]);
    schemathesis.args([
        "run",
        &format!("{url}/openapi.json"),
        "--header",
        &format!("Authorization: Bearer {}", token.trim()),
    ]);
    let hooks = format!("{ROOT}/crates/fleetyard/tests/e2e/clients/schemathesis_hooks.py");
    schemathesis
        .env("SCHEMATHESIS_HOOKS", hooks)
        .env("PYTHONDONTWRITEBYTECODE", "1");
    succeeds(&mut yard, schemathesis).await;
}

#[tokio::test]
#[ignore = "needs Python's tools: cargo xtask test-clients"]
async fn a_generated_client_runs_a_match_whose_webhooks_the_standard_library_verifies() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut yard = Yard::on_machine(&[
        "examples/fleet.yaml",
        "--webhook",
        &format!("http://{}", port.local_addr().unwrap()),
    ])
    .await;
    let (mut generate, url) = tool(&yard, "openapi-python-client").await;
    generate.args([
        "generate",
        "--url",
        &format!("{url}/openapi.json"),
        "--meta",
        "none",
        "--output-path",
        "matches_client",
        "--fail-on-warning",
    ]);
    succeeds(&mut yard, generate).await;

    let token = yard.backend("backend", "--role matchmaker").await.token;
    let (mut backend, _) = tool(&yard, "python").await;
    backend
        .arg(format!(
            "{ROOT}/crates/fleetyard/tests/e2e/clients/backend.py"
        ))
        .args([url, token]);
    backend
        .arg(yard.machine().data_dir().join("webhook.secret"))
        .env("PYTHONPATH", ".")
        .stdin(std::os::fd::OwnedFd::from(port));
    succeeds(&mut yard, backend).await;
}
