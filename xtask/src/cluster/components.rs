//! The processes that make up the test cluster, and how each is configured.

use std::{env, fs, process::Command};

use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;

use super::{BRIDGE, DIRECTORY as D, NODE_IP, POD_NETWORK, SANDBOX, SERVICE_NETWORK, inside, path};

/// Starting a hundred Pods on two cores must not starve the API server.
const YIELDING: &str = "nice -n 10 ionice -c 2 -n 7";
pub const SANDBOX_IMAGE: &str = "localhost/sandbox:1";

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Component {
    Etcd,
    ApiServer,
    ControllerManager,
    Scheduler,
    Dns,
    Containerd,
    Kubelet,
    Proxy,
    Simulator,
}

impl Component {
    pub fn start(self) -> Result<()> {
        SANDBOX.start(&format!("{self:?}"), &mut self.configure()?)
    }

    pub fn stop(self) {
        SANDBOX.stop(&format!("{self:?}"));
    }

    fn configure(self) -> Result<Command> {
        let client = format!(
            "--kubeconfig {D}/kubeconfig --leader-elect=false --secure-port 0 --kube-api-qps 500 --kube-api-burst 1000"
        );
        Ok(inside(&match self {
            Self::Etcd => format!("etcd --data-dir {D}/etcd --logger zap --log-level error"),
            Self::ApiServer => format!(
                "kube-apiserver --etcd-servers http://127.0.0.1:2379 --advertise-address {NODE_IP} --service-cluster-ip-range {SERVICE_NETWORK}
                 --tls-cert-file {D}/apiserver.crt --tls-private-key-file {D}/apiserver.key
                 --token-auth-file {D}/tokens.csv --authorization-mode RBAC
                 --enable-admission-plugins OwnerReferencesPermissionEnforcement
                 --service-account-issuer https://kubernetes.default.svc
                 --service-account-signing-key-file {D}/accounts.key --service-account-key-file {D}/accounts.pub
                 --kubelet-client-certificate {D}/kubelet-client.crt --kubelet-client-key {D}/kubelet-client.key
                 --kubelet-preferred-address-types InternalIP
                 --enable-aggregator-routing --proxy-client-cert-file {D}/proxy.crt --proxy-client-key-file {D}/proxy.key
                 --requestheader-client-ca-file {D}/proxy-ca.crt --requestheader-allowed-names front-proxy
                 --requestheader-username-headers X-Remote-User --requestheader-group-headers X-Remote-Group
                 --requestheader-extra-headers-prefix X-Remote-Extra-"
            ),
            Self::ControllerManager => format!("kube-controller-manager {client} --root-ca-file {D}/ca.crt --service-account-private-key-file {D}/accounts.key"),
            Self::Scheduler => format!("kube-scheduler {client}"),
            Self::Dns => {
                let zone = format!(". {{\n  bind {NODE_IP}\n  kubernetes cluster.local {{\n    kubeconfig {D}/kubeconfig test\n  }}\n}}\n");
                fs::write(path("Corefile"), zone)?;
                format!("coredns -conf {D}/Corefile")
            }
            Self::Containerd => {
                write_containerd_settings()?;
                format!("{YIELDING} containerd --config {D}/containerd.toml")
            }
            Self::Kubelet => {
                write_kubelet_settings()?;
                format!(
                    "{YIELDING} kubelet --config {D}/kubelet.json --kubeconfig {D}/kubeconfig --root-dir {D}/kubelet --cert-dir {D}/kubelet-keys
                     --hostname-override real --node-ip {NODE_IP}"
                )
            }
            Self::Proxy => format!("kube-proxy --kubeconfig {D}/kubeconfig --hostname-override real --cluster-cidr {POD_NETWORK} --conntrack-max-per-core 0"),
            Self::Simulator => {
                let mut simulator = inside("");
                simulator.arg(env::current_exe()?).args(["cluster", "simulate"]);
                return Ok(simulator);
            }
        }))
    }
}

fn write_containerd_settings() -> Result<()> {
    let addresses =
        json!({"type": "host-local", "subnet": POD_NETWORK, "dataDir": path("addresses")});
    let plugins = json!([
        {"type": "bridge", "bridge": BRIDGE, "isDefaultGateway": true, "hairpinMode": true, "ipam": addresses},
        {"type": "portmap", "capabilities": {"portMappings": true}},
    ]);
    fs::write(
        path("cni/pods.conflist"),
        json!({"cniVersion": "1.0.0", "name": BRIDGE, "plugins": plugins}).to_string(),
    )?;
    let settings = format!(
        r#"version = 2
        root = "{D}/containerd"
        state = "{D}/containerd-state"
        grpc.address = "{D}/containerd.sock"
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{SANDBOX_IMAGE}"
        netns_mounts_under_state_dir = true
        restrict_oom_score_adj = true
        cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{D}/cni" }}
        "#
    );
    Ok(fs::write(path("containerd.toml"), settings)?)
}

fn write_kubelet_settings() -> Result<()> {
    let settings = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": format!("unix://{D}/containerd.sock"),
        "authentication": {"x509": {"clientCAFile": path("ca.crt")}},
        "authorization": {"mode": "AlwaysAllow"},
        "clusterDNS": [NODE_IP],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "podLogsDir": path("pod-logs"),
        "maxPods": 500,
        "kubeAPIQPS": 200,
        "kubeAPIBurst": 400,
        // Whatever machine this is, it will do; and an image that is collected cannot be pulled again.
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": false,
        "failSwapOn": false,
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "100Mi"},
    });
    Ok(fs::write(path("kubelet.json"), settings.to_string())?)
}
