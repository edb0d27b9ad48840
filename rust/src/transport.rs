use std::time::Duration;

pub(crate) const MAX_BODY_BYTES: usize = 16 << 20;

/// Makes a client's calls. The default one goes over HTTP.
pub trait Transport: Send + Sync {
    /// Gives the instance's answer, whatever its status.
    fn call(&self, call: &Call<'_>) -> Result<Answer, CallError>;
}

/// A request to one instance.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    pub class: &'a str,
    pub id: &'a str,
    pub method: &'a str,
    /// From the leading slash, with any query.
    pub path: &'a str,
    pub body: &'a [u8],
    /// False for an event without a key, which must not be sent again if it may have arrived.
    pub repeatable: bool,
    /// The time that a wait has left, if this is one of its polls.
    pub time_left: Option<Duration>,
}

/// What an instance, or the host on its behalf, answered.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub status: u16,
    pub body: Vec<u8>,
    /// A 429 or 503 with `Retry-After`: nothing ran, and a later call may succeed.
    pub busy: bool,
}

/// Why a call got no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub message: String,
    /// No attempt can have reached the instance.
    pub undelivered: bool,
    /// Time will not mend it, so a wait ends at once.
    pub permanent: bool,
}

impl Call<'_> {
    /// The error of one of the protocol's five kinds (E5). Any other reads as `failed`.
    pub(crate) fn error(&self, kind: &str, detail: &str) -> CallError {
        let address = format!("{:.321}/{:.321}", self.class, self.id);
        let printable = address.replace(char::is_control, "\u{FFFD}");
        let to = truncate(&printable, 321);
        let message = match kind {
            "invalid-address" => format!("invalid address {to}: {detail}"),
            "reentrant" => {
                format!("call to {to} would re-enter an actor already in this call chain")
            }
            "too-large" => format!("call to {to}: body too large"),
            "timeout" => format!("call to {to} timed out"),
            _ => format!("call to {to} failed: {detail}"),
        };
        let undelivered = matches!(kind, "invalid-address" | "reentrant");
        CallError { message, undelivered, permanent: undelivered || kind == "too-large" }
    }

    /// The error for a call that cannot be made as it was asked for.
    pub(crate) fn unsent(&self, kind: &str, detail: &str) -> CallError {
        CallError { undelivered: true, permanent: true, ..self.error(kind, detail) }
    }
}

pub(crate) fn truncate(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}
