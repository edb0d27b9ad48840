use std::hash::{BuildHasher, RandomState};
use std::{io::ErrorKind, thread, time::Duration, time::Instant};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::http::{Request, response::Parts};
use ureq::{Agent, Error, Timeout};

use crate::transport::{MAX_BODY_BYTES, truncate};
use crate::{Answer, Call, CallError, Transport};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Calls through a gateway (the H rules).
pub(crate) struct Http {
    pub(crate) agent: Agent,
    pub(crate) base: String,
    pub(crate) token: String,
    pub(crate) timeout: Duration,
    pub(crate) retries: u32,
}

impl Transport for Http {
    fn call(&self, call: &Call<'_>) -> Result<Answer, CallError> {
        let deadline = Instant::now() + self.timeout.min(call.time_left.unwrap_or(Duration::MAX));
        let left = || deadline.saturating_duration_since(Instant::now());
        let (mut retries_left, mut backoff) = (self.retries, Duration::from_millis(50));
        let mut undelivered = true; // So far, of every attempt (E9).
        loop {
            let (outcome, retry_after) = match self.exchange(call, left()) {
                Ok((head, body)) => (self.interpret(call, &head, body), retry_after(&head)),
                Err(error) => (Err(network_failure(call, &error)), None),
            };
            undelivered &= outcome.as_ref().is_err_and(|error| error.undelivered);
            let may_retry = match &outcome {
                Ok(answer) => answer.busy,
                Err(error) => !error.permanent && (error.undelivered || call.repeatable),
            };
            let percent = 50 + RandomState::new().hash_one(()) % 50;
            let pause = (backoff * percent as u32 / 100).max(retry_after.unwrap_or_default());
            if !may_retry || retries_left == 0 || pause >= left() {
                return outcome.map_err(|error| CallError { undelivered, ..error });
            }
            thread::sleep(pause);
            (retries_left, backoff) = (retries_left - 1, (backoff * 2).min(Duration::from_secs(2)));
        }
    }
}

impl Http {
    fn exchange(&self, call: &Call<'_>, left: Duration) -> Result<(Parts, Vec<u8>), Error> {
        let id = utf8_percent_encode(call.id, ESCAPED);
        let url = format!("{}/call/{}/{id}{}", self.base, call.class, call.path);
        let mut request = Request::builder().method(call.method).uri(url);
        if !self.token.is_empty() {
            request = request.header("authorization", format!("Bearer {}", self.token));
        }
        // ureq names the timer that fired, so one that is a little shorter shows that nothing left.
        let to_connect = Some(left - (left / 10).min(Duration::from_millis(10)));
        let config = self.agent.configure_request(request.body(call.body)?);
        let config = config.timeout_resolve(to_connect).timeout_connect(to_connect);
        let (head, body) = self.agent.run(config.timeout_global(Some(left)).build())?.into_parts();
        Ok((head, body.into_with_config().limit(MAX_BODY_BYTES as u64).read_to_vec()?))
    }

    /// Tells the instance's answer from a call error and from a stranger's page (H2 to H4).
    fn interpret(&self, call: &Call<'_>, head: &Parts, body: Vec<u8>) -> Result<Answer, CallError> {
        let status = head.status.as_u16();
        if let Some(kind) = head.headers.get("wkflow-call-error") {
            return Err(call.error(kind.to_str().unwrap_or(""), &String::from_utf8_lossy(&body)));
        }
        if head.headers.get("wkflow-relayed").is_some_and(|value| value == "1") {
            let busy = matches!(status, 429 | 503) && retry_after(head).is_some();
            return Ok(Answer { status, body, busy });
        }
        // An error page may quote the request.
        let stars = "*".repeat(self.token.len());
        let page = String::from_utf8_lossy(&body).trim().replace(&self.token, &stars);
        Err(CallError {
            undelivered: matches!(status, 400 | 401 | 403 | 404 | 405 | 413 | 414 | 431),
            permanent: !matches!(status, 429 | 502 | 503 | 504),
            ..call.error("failed", &format!("HTTP {status}: {}", truncate(&page, 200)))
        })
    }
}

fn retry_after(head: &Parts) -> Option<Duration> {
    let seconds = head.headers.get("retry-after")?.to_str().ok()?;
    let is_number = !seconds.is_empty() && seconds.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| Duration::from_secs(seconds.parse().unwrap_or(u64::MAX)))
}

fn network_failure(call: &Call<'_>, error: &Error) -> CallError {
    // Only errors known to come before a request count. After any other, it may have arrived.
    let undelivered = match error {
        Error::HostNotFound | Error::ConnectionFailed | Error::ConnectProxyFailed(_) => true,
        Error::Timeout(timer) => matches!(timer, Timeout::Resolve | Timeout::Connect),
        Error::Io(error) if error.kind() == ErrorKind::ConnectionRefused => true,
        Error::Io(error) => ["failed to lookup address", "invalid peer certificate"]
            .iter()
            .any(|words| error.to_string().starts_with(words)),
        _ => false,
    };
    let failure = match error {
        Error::BodyExceedsLimit(_) => call.error("too-large", ""),
        Error::Timeout(_) => call.error("timeout", ""),
        _ if undelivered => call.error("failed", &format!("could not connect: {error}")),
        _ => call.error("failed", &format!("connection broke: {error}")),
    };
    CallError { undelivered, ..failure }
}
