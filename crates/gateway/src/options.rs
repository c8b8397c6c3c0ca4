//! The options that a request can carry outside its body.

use fleetyard_api::{
    Request,
    options::{REQUEST_ID, RequestId, SettingValue},
    status::{self, Refusal},
};
use http::HeaderMap;

const IDEMPOTENCY_KEY: &str = "idempotency-key";

/// Makes the `Idempotency-Key` header, or gRPC metadata of that name, the request's id.
pub fn take_id(headers: &HeaderMap, request: &mut Request) -> Result<(), Refusal> {
    for header in headers.get_all(IDEMPOTENCY_KEY) {
        // The header's draft standard puts the key in quotes, and most clients do not.
        let text = str::from_utf8(header.as_bytes()).unwrap_or_default();
        let text = text
            .strip_prefix('"')
            .and_then(|text| text.strip_suffix('"'))
            .unwrap_or(text);
        let id = RequestId::parse(text).ok_or_else(|| {
            status::bad_request(format!(
                "Idempotency-Key must be text, {}",
                RequestId::EXPECTED
            ))
        })?;
        if request.id.as_ref().is_some_and(|other| *other != id) {
            return Err(status::bad_request(format!(
                "the request has two different ids, in Idempotency-Key and {}",
                REQUEST_ID.key()
            )));
        }
        request.id = Some(id);
    }
    Ok(())
}
