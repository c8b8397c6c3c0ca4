//! A structural schema in the form that [`crate::conform`] walks. As JSON it takes ten times the memory.

use serde_json::{Number, Value};

use crate::schema::INT_OR_STRING;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Any,
    String,
    Integer,
    Number,
    IntOrString,
    Boolean,
    List,
    /// A list with no item twice.
    Set,
    Object,
}

pub struct CompiledSchema {
    pub(crate) kind: Type,
    pub(crate) is_nullable: bool,
    pub(crate) default: Option<Value>,
    /// Empty if any value will do.
    pub(crate) choices: Box<[Value]>,
    /// Bounds on a string's bytes, a list's items or a map's keys.
    pub(crate) shortest: usize,
    pub(crate) longest: usize,
    pub(crate) minimum: Option<Number>,
    pub(crate) maximum: Option<Number>,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    Unchecked,
    /// Every item of a list, or every value of a map, has this schema.
    Each(Box<CompiledSchema>),
    Fields {
        known: Box<[(Box<str>, CompiledSchema)]>,
        required: Box<[Box<str>]>,
    },
}

impl CompiledSchema {
    pub(crate) fn new(schema: &Value) -> Self {
        let limit = |keywords: &[&str]| {
            keywords
                .iter()
                .find_map(|keyword| usize::try_from(schema[*keyword].as_u64()?).ok())
        };
        Self {
            kind: Type::new(schema),
            is_nullable: schema["nullable"] == true,
            default: schema.get("default").cloned(),
            choices: schema["enum"]
                .as_array()
                .cloned()
                .unwrap_or_default()
                .into(),
            shortest: limit(&["minLength", "minItems"]).unwrap_or(0),
            longest: limit(&["maxLength", "maxItems", "maxProperties"]).unwrap_or(usize::MAX),
            minimum: schema["minimum"].as_number().cloned(),
            maximum: schema["maximum"].as_number().cloned(),
            content: Content::new(schema),
        }
    }

    /// The value that the field takes if it is not given.
    pub fn default_of(&self, name: &str) -> Option<&Value> {
        self.field(name)?.default.as_ref()
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        let Content::Fields { known, .. } = &self.content else {
            return None;
        };
        known
            .iter()
            .find(|(known, _)| **known == *name)
            .map(|(_, field)| field)
    }
}

impl Type {
    fn new(schema: &Value) -> Self {
        match schema["type"].as_str() {
            _ if schema[INT_OR_STRING] == true => Self::IntOrString,
            Some("string") => Self::String,
            Some("integer") => Self::Integer,
            Some("number") => Self::Number,
            Some("boolean") => Self::Boolean,
            Some("array") if schema["x-kubernetes-list-type"] == "set" => Self::Set,
            Some("array") => Self::List,
            Some("object") => Self::Object,
            _ => Self::Any,
        }
    }
}

impl Content {
    fn new(schema: &Value) -> Self {
        if let Some(each) = schema.get("additionalProperties").or(schema.get("items")) {
            return Self::Each(Box::new(CompiledSchema::new(each)));
        }
        let Some(fields) = schema["properties"].as_object() else {
            return Self::Unchecked;
        };
        let required = schema["required"].as_array().into_iter().flatten();
        Self::Fields {
            known: fields
                .iter()
                .map(|(name, field)| (name.as_str().into(), CompiledSchema::new(field)))
                .collect(),
            required: required.filter_map(Value::as_str).map(Into::into).collect(),
        }
    }
}
