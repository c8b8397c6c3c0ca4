//! Label selectors, in both their structured and their query-string form.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};

use crate::{StringMap, syntax};

#[derive(Debug, thiserror::Error)]
#[error("cannot parse {0:?} as part of a label selector")]
pub struct SyntaxError(String);

/// An unknown operator matches nothing.
pub fn matches(selector: &LabelSelector, labels: Option<&StringMap>) -> bool {
    let label = |key: &str| labels.and_then(|labels| labels.get(key));
    selector
        .match_labels
        .iter()
        .flatten()
        .all(|(key, value)| label(key) == Some(value))
        && selector
            .match_expressions
            .iter()
            .flatten()
            .all(|expression| {
                let found = label(&expression.key);
                let listed = expression
                    .values
                    .iter()
                    .flatten()
                    .any(|value| Some(value) == found);
                match expression.operator.as_str() {
                    "In" => listed,
                    "NotIn" => !listed,
                    "Exists" => found.is_some(),
                    "DoesNotExist" => found.is_none(),
                    _ => false,
                }
            })
}

/// Reads the form that `kubectl -l` takes: `a=b,c!=d,e in (f,g),h,!i`.
pub fn parse(text: &str) -> Result<LabelSelector, SyntaxError> {
    let mut selector = LabelSelector::default();
    if text.trim().is_empty() {
        return Ok(selector);
    }
    let mut in_set = false;
    let terms = text.split(|character| {
        in_set = (in_set || character == '(') && character != ')';
        character == ',' && !in_set
    });
    for term in terms {
        let term = parse_term(term.trim()).ok_or_else(|| SyntaxError(term.into()))?;
        // Plain equalities go where the allocator's index can use them.
        let labels = selector.match_labels.get_or_insert_default();
        match term.values.as_deref() {
            Some([value]) if term.operator == "In" && !labels.contains_key(&term.key) => {
                labels.insert(term.key, value.clone());
            }
            _ => selector
                .match_expressions
                .get_or_insert_default()
                .push(term),
        }
    }
    Ok(selector)
}

fn parse_term(term: &str) -> Option<LabelSelectorRequirement> {
    let (key, operator, values) = if let Some((head, set)) = term.split_once('(') {
        let (key, word) = head.trim_end().rsplit_once(' ')?;
        let (_, operator) = [("in", "In"), ("notin", "NotIn")]
            .into_iter()
            .find(|(known, _)| *known == word)?;
        (key, operator, set.strip_suffix(')')?.split(',').collect())
    } else if let Some((key, value)) = term.split_once("!=") {
        (key, "NotIn", vec![value])
    } else if let Some((key, value)) = term.split_once("==").or_else(|| term.split_once('=')) {
        (key, "In", vec![value])
    } else if let Some(key) = term.strip_prefix('!') {
        (key, "DoesNotExist", vec![])
    } else {
        (term, "Exists", vec![])
    };
    let values: Vec<String> = values
        .into_iter()
        .map(|value| value.trim().into())
        .collect();
    let valid =
        syntax::is_key(key.trim()) && values.iter().all(|value| syntax::is_label_value(value));
    valid.then(|| LabelSelectorRequirement {
        key: key.trim().into(),
        operator: operator.into(),
        values: Some(values).filter(|values| !values.is_empty()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn every_operator_selects_as_in_kubernetes() {
        let labels = StringMap::from([
            ("map".into(), "dust".into()),
            ("a.b/mode".into(), String::new()),
        ]);
        let selects = |text| matches(&parse(text).unwrap(), Some(&labels));
        for text in [
            "",
            "map=dust",
            "map == dust",
            "map in (x, dust),a.b/mode=",
            "gone!=x",
            "gone notin (x)",
            "!gone,map",
        ] {
            assert!(selects(text), "{text}");
        }
        for text in [
            "map=x",
            "map=dust,map=x",
            "map!=dust",
            "map notin (x,dust)",
            "gone",
            "!map",
            "gone=",
        ] {
            assert!(!selects(text), "{text}");
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for text in [
            "=x",
            "a=b,",
            "a in b",
            "a in (b",
            "a within (b)",
            "a=b c",
            "a>1",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
    }

    proptest! {
        #[test]
        fn a_selector_means_all_of_its_terms(
            terms in prop::collection::vec((0..3, 0..7, 0..3, 0..3), 0..5),
            labels in prop::collection::btree_map(0..3, 0..3, 0..3),
        ) {
            let spelt = terms.iter().map(|(key, operator, a, b)| {
                let found = labels.get(key);
                match operator {
                    0 => (format!("k{key}=v{a}"), found == Some(a)),
                    1 => (format!(" k{key} == v{a} "), found == Some(a)),
                    2 => (format!("k{key}!=v{a}"), found != Some(a)),
                    3 => (format!("k{key} in (v{a}, v{b})"), found == Some(a) || found == Some(b)),
                    4 => (format!("k{key} notin (v{a},v{b})"), found != Some(a) && found != Some(b)),
                    5 => (format!("k{key}"), found.is_some()),
                    _ => (format!("!k{key}"), found.is_none()),
                }
            });
            let (texts, verdicts): (Vec<_>, Vec<_>) = spelt.unzip();
            let labels = labels.iter().map(|(key, value)| (format!("k{key}"), format!("v{value}"))).collect();
            prop_assert_eq!(matches(&parse(&texts.join(",")).unwrap(), Some(&labels)), !verdicts.contains(&false));
        }
    }
}
