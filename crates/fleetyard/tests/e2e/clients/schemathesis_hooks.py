"""Keeps valid requests from waiting, as they rightly would for up to an hour."""

import schemathesis


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.meta and case.meta.generation.mode.is_negative:
        return
    if isinstance(case.body, dict) and case.body.get("wait"):
        case.body["wait"] = "1ms"
    if case.query and "wait" in case.query:
        case.query["wait"] = "1ms"
    # No schema can say that two parameters must be equal.
    if case.query and "deleteData" in case.query:
        case.query["deleteData"] = case.path_parameters["world"]
    if case.path.endswith("/events"):
        case.query = {**(case.query or {}), "follow": "false"}
