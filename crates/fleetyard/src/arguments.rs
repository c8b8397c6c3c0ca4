//! Flags that several commands share.

mod as_typed;
mod certificate;
mod data_dir;
mod gates;
mod history;
mod no_server;
mod remembered;

pub use self::{
    data_dir::DataDirArgument,
    gates::GateArgument,
    history::{HistoryArguments, RegionName},
    no_server::NoServerArgument,
    remembered::Remembered,
};
