//! Reads a Pod's template by way of a JSON value.
//!
//! Its reader is half a megabyte of code. Read directly, it would be compiled again for each kind of
//! deserializer in each crate.

use std::sync::Arc;

use k8s_openapi::api::core::v1::PodTemplateSpec;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Arc<PodTemplateSpec>, D::Error> {
    from_value(Value::deserialize(source)?).map_err(D::Error::custom)
}

#[inline(never)]
fn from_value(template: Value) -> serde_json::Result<Arc<PodTemplateSpec>> {
    serde_json::from_value(template)
}
