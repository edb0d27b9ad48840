use std::time::Duration;

use serde::{Serialize, de::DeserializeOwned};
use serde_value::Value;

use crate::{Client, Error, Status, WaitError};

/// Why an operation on JSON failed.
#[derive(Debug, thiserror::Error)]
pub enum JsonError<E = Error> {
    /// The operation itself failed.
    #[error(transparent)]
    Operation(E),
    /// A value could not be encoded, so nothing was sent; or an answer could not be decoded.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl Client {
    /// [`start`](Self::start) with an input that is sent as JSON.
    pub fn start_json(&self, id: &str, input: &impl Serialize) -> Result<Status, JsonError> {
        self.start(id, to_vec(input)?).map_err(JsonError::Operation)
    }

    /// Sends an event whose payload is JSON, with a [key](Self::send_keyed_event) if one is given.
    pub fn send_event_json(
        &self,
        id: &str,
        name: &str,
        key: Option<&str>,
        payload: &impl Serialize,
    ) -> Result<(), JsonError> {
        let sent = match key {
            Some(key) => self.send_keyed_event(id, name, key, to_vec(payload)?),
            None => self.send_event(id, name, to_vec(payload)?),
        };
        sent.map_err(JsonError::Operation)
    }

    /// The [`progress`](Self::progress), read as JSON.
    pub fn progress_json<T: DeserializeOwned>(&self, id: &str) -> Result<Option<T>, JsonError> {
        let progress = self.progress(id).map_err(JsonError::Operation)?;
        Ok(progress.map(|json| from_slice(&json)).transpose()?)
    }

    /// The [`result`](Self::result), read as JSON.
    pub fn result_json<T: DeserializeOwned>(
        &self,
        id: &str,
        timeout: Duration,
    ) -> Result<T, JsonError<WaitError>> {
        Ok(from_slice(&self.result(id, timeout).map_err(JsonError::Operation)?)?)
    }
}

/// An empty body is how a Python workflow gives `None`.
fn from_slice<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(if json.is_empty() { b"null" } else { json })
}

/// serde_json alone would write NaN and the infinities as `null`.
fn to_vec(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    if serde_value::to_value(value).is_ok_and(|value| !is_finite(&value)) {
        return Err(serde::ser::Error::custom("JSON has no NaN and no infinity"));
    }
    serde_json::to_vec(value)
}

fn is_finite(value: &Value) -> bool {
    match value {
        Value::F32(number) => number.is_finite(),
        Value::F64(number) => number.is_finite(),
        Value::Option(Some(inner)) | Value::Newtype(inner) => is_finite(inner),
        Value::Seq(items) => items.iter().all(is_finite),
        Value::Map(entries) => entries.values().all(is_finite),
        _ => true,
    }
}
