//! Kubernetes' binary encoding, in which `kubectl create` sends a Namespace, Secret or ConfigMap.

use std::collections::BTreeMap;

use fleetyard_api::{
    StringMap,
    kind::Kind,
    status::{self, Refusal},
};
use k8s_openapi::ByteString;
use prost::Message;
use serde_json::{Value, json};

pub const MEDIA_TYPE: &str = "application/vnd.kubernetes.protobuf";

type ByteMap = BTreeMap<String, Vec<u8>>;

#[derive(Message)]
struct Envelope {
    #[prost(bytes, tag = 2)]
    object: Vec<u8>,
}

#[derive(Message)]
struct AnyObject {
    #[prost(message, required, tag = 1)]
    metadata: Metadata,
}

#[derive(Message)]
struct Metadata {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, optional, tag = 2)]
    generate_name: Option<String>,
    #[prost(btree_map = "string, string", tag = 11)]
    labels: StringMap,
    #[prost(btree_map = "string, string", tag = 12)]
    annotations: StringMap,
    #[prost(bytes, repeated, tag = 13)]
    owner_references: Vec<Vec<u8>>,
    #[prost(string, repeated, tag = 14)]
    finalizers: Vec<String>,
}

#[derive(Message)]
struct Secret {
    #[prost(btree_map = "string, bytes", tag = 2)]
    data: ByteMap,
    #[prost(string, tag = 3)]
    kind: String,
    #[prost(btree_map = "string, string", tag = 4)]
    string_data: StringMap,
    #[prost(bool, optional, tag = 5)]
    immutable: Option<bool>,
}

#[derive(Message)]
struct ConfigMap {
    #[prost(btree_map = "string, string", tag = 2)]
    data: StringMap,
    #[prost(btree_map = "string, bytes", tag = 3)]
    binary_data: ByteMap,
    #[prost(bool, optional, tag = 4)]
    immutable: Option<bool>,
}

/// A new object as JSON. Whatever would be lost on the way is refused.
pub fn decode(kind: Kind, bytes: &[u8]) -> Result<Value, Refusal> {
    let unsupported = || status::unsupported_media("send this object as JSON or YAML");
    let object = parse::<Envelope>(bytes.strip_prefix(b"k8s\0").ok_or_else(unsupported)?)?.object;
    let metadata = parse::<AnyObject>(&object)?.metadata;
    let base64 = |map: ByteMap| {
        map.into_iter()
            .map(|(key, bytes)| (key, json!(ByteString(bytes))))
            .collect::<Value>()
    };

    let mut value = match kind {
        _ if !metadata.owner_references.is_empty() => return Err(unsupported()),
        Kind::Namespace => json!({}),
        Kind::Secret => {
            let Secret {
                data,
                kind,
                string_data,
                immutable,
            } = parse(&object)?;
            json!({"data": base64(data), "type": kind, "stringData": string_data, "immutable": immutable})
        }
        Kind::ConfigMap => {
            let ConfigMap {
                data,
                binary_data,
                immutable,
            } = parse(&object)?;
            json!({"data": data, "binaryData": base64(binary_data), "immutable": immutable})
        }
        _ => return Err(unsupported()),
    };
    let Metadata {
        name,
        generate_name,
        labels,
        annotations,
        finalizers,
        ..
    } = metadata;
    value["metadata"] = json!({
        "name": name, "generateName": generate_name, "labels": labels, "annotations": annotations, "finalizers": finalizers,
    });
    drop_empty(&mut value["metadata"]);
    drop_empty(&mut value);
    Ok(value)
}

fn parse<M: Message + Default>(bytes: &[u8]) -> Result<M, Refusal> {
    M::decode(bytes).map_err(status::bad_request)
}

fn drop_empty(object: &mut Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| ![json!(null), json!(""), json!({}), json!([])].contains(value));
    }
}
