use std::{fmt, sync::Arc};

use crate::status::Frame;
use crate::transport::MAX_BODY_BYTES;
use crate::{Answer, BuildError, Call, CallError, Status, Transport};

pub(crate) const STATUS_PATH: &str = "/wasmkeep-workflow/v1/status";

/// Why an operation failed. There will never be a fifth kind, so a `match` can be exhaustive.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("no such workflow instance")]
    Unknown,
    #[error("the workflow instance has finished")]
    Finished,
    /// There was no answer.
    #[error(transparent)]
    Call(#[from] CallError),
    /// Any other answer that is not a success: its status and its text.
    #[error("refused ({0}): {1}")]
    Refused(u16, String),
}

impl Error {
    /// Whether no attempt can have arrived, so that even an event is safe to send again.
    pub fn undelivered(&self) -> bool {
        matches!(self, Self::Call(error) if error.undelivered)
    }
}

/// Addresses the instances of one workflow class. Its clones share their connections.
#[derive(Clone)]
pub struct Client {
    pub(crate) class: String,
    pub(crate) transport: Result<Arc<dyn Transport>, BuildError>,
}

impl Client {
    /// A client that makes its calls through a transport of your own.
    pub fn with_transport(class: impl Into<String>, transport: impl Transport + 'static) -> Self {
        Self { class: class.into(), transport: Ok(Arc::new(transport)) }
    }

    /// Creates an instance. If it exists, this changes nothing and gives its status.
    pub fn start(&self, id: &str, input: impl AsRef<[u8]>) -> Result<Status, Error> {
        read_status(self.send(self.post(id, "/wasmkeep-workflow/v1/start", input.as_ref()))?)
    }

    /// The present status of an instance.
    pub fn status(&self, id: &str) -> Result<Status, Error> {
        read_status(self.send(self.get(id, STATUS_PATH))?)
    }

    /// Records an event, which the instance keeps until it waits for that name. It is sent at most
    /// once: after [`Error::Call`], send it again only if the error is [`Error::undelivered`].
    pub fn send_event(&self, id: &str, name: &str, payload: impl AsRef<[u8]>) -> Result<(), Error> {
        let call = self.post(id, "", payload.as_ref());
        check(&call, name)?;
        let path = format!("/wasmkeep-workflow/v1/event?name={}", hex(name));
        success(self.send(Call { path: &path, repeatable: false, ..call })?, None).map(drop)
    }

    /// Records an event unless the instance has seen its key, which is 1 to 512 bytes long.
    /// A repeat succeeds and changes nothing, so it is safe to send again after any error.
    pub fn send_keyed_event(
        &self,
        id: &str,
        name: &str,
        key: &str,
        payload: impl AsRef<[u8]>,
    ) -> Result<(), Error> {
        let call = self.post(id, "", payload.as_ref());
        check(&call, name)?;
        if !(1..=512).contains(&key.len()) {
            return Err(Error::Refused(400, "event key must be 1 to 512 bytes".into()));
        }
        let path = format!("/wkflow/v1/event?name={}&key={}", hex(name), hex(key));
        success(self.send(Call { path: &path, ..call })?, Some("events with a key")).map(drop)
    }

    /// Cancels an instance and gives its status. One that has finished keeps its outcome.
    pub fn cancel(&self, id: &str) -> Result<Status, Error> {
        read_status(self.send(self.post(id, "/wasmkeep-workflow/v1/cancel", b""))?)
    }

    /// The latest value that the workflow has set as its progress, if any.
    pub fn progress(&self, id: &str) -> Result<Option<Vec<u8>>, Error> {
        let frame = success(self.send(self.get(id, "/wkflow/v1/progress"))?, Some("progress"))?;
        let progress = Frame(&frame).optional_bytes();
        progress.ok_or_else(|| Error::Refused(200, "malformed progress".into()))
    }

    pub(crate) fn get<'a>(&'a self, id: &'a str, path: &'a str) -> Call<'a> {
        Call { method: "GET", ..self.post(id, path, b"") }
    }

    fn post<'a>(&'a self, id: &'a str, path: &'a str, body: &'a [u8]) -> Call<'a> {
        let class = &self.class;
        Call { class, id, method: "POST", path, body, repeatable: true, time_left: None }
    }

    pub(crate) fn send(&self, call: Call<'_>) -> Result<Answer, Error> {
        check(&call, "")?;
        let transport = self.transport.as_ref().map_err(|why| call.unsent("failed", &why.0))?;
        Ok(transport.call(&call)?)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("class", &self.class).finish_non_exhaustive()
    }
}

/// Refuses what no host would take (A1 to A5).
fn check(call: &Call<'_>, event_name: &str) -> Result<(), Error> {
    let Call { class, id, .. } = *call;
    let is_class = class.len() <= 64
        && class.starts_with(|first: char| first.is_ascii_lowercase())
        && class.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let problem = if !is_class {
        "class must match [a-z][a-z0-9-]{0,63}"
    } else if !(1..=256).contains(&id.len()) {
        "name must be 1 to 256 bytes"
    } else if id == "." || id == ".." {
        "name must not be . or .."
    } else if id.contains('/') || id.contains(char::is_control) {
        "name must not contain / or control characters"
    } else if call.body.len() > MAX_BODY_BYTES || event_name.len() > 31_727 {
        return Err(call.unsent("too-large", "").into());
    } else {
        return Ok(());
    };
    Err(call.unsent("invalid-address", &format!("invalid actor address: {problem}")).into())
}

/// The body of a 200 (E1 to E3). `extension` names a route that WasmKeep's own runner lacks (X6).
fn success(answer: Answer, extension: Option<&str>) -> Result<Vec<u8>, Error> {
    Err(match (answer.status, extension, answer.body.as_slice()) {
        (200, ..) => return Ok(answer.body),
        (404, None, _) | (404, _, b"no such workflow instance\n") => Error::Unknown,
        (404, Some(extension), b"not a workflow path\n") => {
            Error::Refused(404, format!("the class does not support {extension}"))
        }
        (409, ..) => Error::Finished,
        (status, _, body) => Error::Refused(status, String::from_utf8_lossy(body).trim().into()),
    })
}

pub(crate) fn read_status(answer: Answer) -> Result<Status, Error> {
    let status = Frame(&success(answer, None)?).status();
    status.ok_or_else(|| Error::Refused(200, "malformed status".into()))
}

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02x}")).collect()
}
