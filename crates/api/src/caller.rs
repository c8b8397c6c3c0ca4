//! Who is calling a front end, once that has been proved.

use crate::{Reach, Role};

#[derive(Clone, Debug, PartialEq)]
pub struct Caller {
    /// This is stored with the matches that it starts, such as `key:backend` or `certificate`.
    pub name: String,
    pub role: Role,
    pub reach: Reach,
}

impl Caller {
    pub fn with_certificate(role: Role, reach: Reach) -> Self {
        Self {
            name: "certificate".into(),
            role,
            reach,
        }
    }
}
