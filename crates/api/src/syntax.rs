//! Kubernetes' rules for how names, keys and label values are spelt.

pub const KEY_RULE: &str = "a key is an optional DNS name and '/', then up to 63 letters, digits, '-', '_' \
                            or '.', starting and ending with a letter or digit";
pub const LABEL_VALUE_RULE: &str = "a label value is empty, or up to 63 letters, digits, '-', '_' or '.', \
                                    starting and ending with a letter or digit";
pub const DNS_LABEL_RULE: &str = "must be up to 63 lower-case letters, digits or '-', starting and ending with a letter or digit";
pub const DNS_NAME_RULE: &str =
    "must be lower-case letters, digits, '-' or '.', starting and ending with a letter or digit";

fn is_word(text: &str, edge: impl Fn(u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(|byte| edge(*byte))
        && bytes.last().is_some_and(|byte| edge(*byte))
        && bytes.iter().all(|byte| edge(*byte) || inner.contains(byte))
}

fn is_dns_word(text: &str) -> bool {
    is_word(
        text,
        |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(),
        b"-",
    )
}

pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_word(text)
}

pub fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_word)
}

pub fn is_label_value(text: &str) -> bool {
    text.is_empty()
        || (text.len() <= 63 && is_word(text, |byte| byte.is_ascii_alphanumeric(), b"-_."))
}

pub fn is_key(text: &str) -> bool {
    let (prefix, name) = text
        .split_once('/')
        .map_or((None, text), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_dns_name) && !name.is_empty() && is_label_value(name)
}

pub const VARIABLE_RULE: &str =
    "a variable's name is letters, digits and '_', and does not start with a digit";

pub fn is_variable(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}
