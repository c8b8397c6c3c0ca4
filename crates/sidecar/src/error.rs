use fleetyard_api::State;
use tonic::Code;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SdkError {
    #[error("{0}")]
    InvalidArgument(String),
    #[error("the server is {0}, and its state can no longer change")]
    Finished(State),
    #[error("the server has just been allocated")]
    Allocated,
    #[error("too many state changes are waiting to be stored")]
    Overloaded,
    #[error("the change could not be confirmed as stored: {0}")]
    NotStored(String),
}

impl From<SdkError> for tonic::Status {
    fn from(error: SdkError) -> Self {
        let code = match error {
            SdkError::InvalidArgument(_) => Code::InvalidArgument,
            SdkError::Finished(_) => Code::FailedPrecondition,
            SdkError::Allocated => Code::Aborted,
            SdkError::Overloaded => Code::ResourceExhausted,
            SdkError::NotStored(_) => Code::Unavailable,
        };
        Self::new(code, error.to_string())
    }
}
