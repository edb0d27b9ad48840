use std::{thread, time::Duration, time::Instant};

use crate::client::{STATUS_PATH, read_status};
use crate::{Call, Client, Error, State, Status};

type Result<T> = std::result::Result<T, WaitError>;

/// Too little time for another poll.
const LAST_STRETCH: Duration = Duration::from_millis(20);

/// Why a wait did not give what it waited for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WaitError {
    /// A poll failed for good, or none gave a status in time.
    #[error(transparent)]
    Poll(#[from] Error),
    /// The time ran out. This is the last status seen, and the instance is not affected.
    #[error("the wait for the workflow instance timed out{}", match (.0.is_held(), &.0.error) {
        (true, Some(reason)) => format!("; it is {reason}"),
        _ => String::new(),
    })]
    Timeout(Status),
    /// [`Client::result`] found that the workflow had failed or been cancelled.
    #[error("the workflow {}", match (.0.state, &.0.error) {
        (State::Cancelled, _) => "was cancelled".into(),
        (_, error) => format!("failed: {}", error.as_deref().unwrap_or("no reason given")),
    })]
    Failed(Status),
}

impl Client {
    /// Polls until the instance has finished in any way, and outlasts outages meanwhile.
    /// A timeout of zero polls once, and [`Duration::MAX`] for as long as it takes.
    pub fn wait(&self, id: &str, timeout: Duration) -> Result<Status> {
        self.poll(id, None, timeout)
    }

    /// As [`wait`](Self::wait), but also returns once the instance waits for this event.
    pub fn wait_for_event(&self, id: &str, name: &str, timeout: Duration) -> Result<Status> {
        self.poll(id, Some(name), timeout)
    }

    /// Waits for the end, and gives the workflow's output.
    pub fn result(&self, id: &str, timeout: Duration) -> Result<Vec<u8>> {
        let status = self.wait(id, timeout)?;
        match status.state {
            State::Completed => Ok(status.output.unwrap_or_default()),
            _ => Err(WaitError::Failed(status)),
        }
    }

    fn poll(&self, id: &str, event: Option<&str>, timeout: Duration) -> Result<Status> {
        let began = Instant::now();
        let left = || timeout.saturating_sub(began.elapsed());
        let is_awaited = |name: &String| Some(name.as_str()) == event;
        let mut pause = Duration::from_millis(1);
        let mut earlier = None;
        loop {
            let time_left = (!timeout.is_zero()).then(left);
            let answer = self.send(Call { time_left, ..self.get(id, STATUS_PATH) });
            let may_mend = match &answer {
                Ok(answer) => answer.busy,
                Err(error) => matches!(error, Error::Call(error) if !error.permanent),
            };
            let is_last = left() <= LAST_STRETCH;
            let outcome = match (answer.and_then(read_status), earlier) {
                (Ok(status), _) if status.state.is_finished() => return Ok(status),
                (Ok(status), _) if status.waiting_for.iter().any(is_awaited) => return Ok(status),
                (Ok(status), _) => WaitError::Timeout(status),
                (Err(error), _) if !may_mend => return Err(error.into()),
                // A status says more than a later error, and an error more than a poll cut short.
                (Err(_), Some(seen)) if is_last || matches!(seen, WaitError::Timeout(_)) => seen,
                (Err(error), _) => error.into(),
            };
            if is_last {
                thread::sleep(left());
                return Err(outcome);
            }
            earlier = Some(outcome);
            thread::sleep(pause.min(left() / 2));
            pause = (pause * 3 / 2).min(Duration::from_secs(1));
        }
    }
}
