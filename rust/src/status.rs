/// The stage that an instance has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    Running,
    /// It sleeps, waits for an event or a retry, or is held.
    Waiting,
    Completed,
    Failed,
    Cancelled,
}

impl State {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Running | Self::Waiting)
    }
}

/// An instance at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    pub state: State,
    /// When it next runs by itself, in ms since the epoch. Show it, but do not schedule by it.
    pub wake_at: Option<u64>,
    /// The names of the events that it waits for.
    pub waiting_for: Vec<String>,
    /// What the workflow returned, which may be empty.
    pub output: Option<Vec<u8>>,
    /// Why it failed or is held.
    pub error: Option<String>,
    /// How many steps, sleeps and waits have been recorded.
    pub positions: u64,
}

impl Status {
    /// Whether it has met a fault in its code, and waits for that to be mended.
    pub fn is_held(&self) -> bool {
        matches!(self.state, State::Waiting | State::Cancelled)
            && self.error.as_ref().is_some_and(|error| error.starts_with("held: "))
    }
}

/// Takes fields off the front of a frame (S1 to S10). `None` says that it is malformed.
pub(crate) struct Frame<'a>(pub(crate) &'a [u8]);

impl<'a> Frame<'a> {
    pub(crate) fn status(mut self) -> Option<Status> {
        Some(Status {
            state: match self.text()? {
                "running" => State::Running,
                "waiting" => State::Waiting,
                "completed" => State::Completed,
                "failed" => State::Failed,
                "cancelled" => State::Cancelled,
                _ => return None,
            },
            wake_at: Some(self.number()?).filter(|&ms| ms != 0),
            waiting_for: self.text()?.split('\n').filter_map(unless_empty).collect(),
            output: self.optional_bytes()?,
            error: unless_empty(self.text()?),
            positions: self.number()?,
        })
    }

    pub(crate) fn optional_bytes(&mut self) -> Option<Option<Vec<u8>>> {
        let (flag, bytes) = (self.number()?, self.bytes()?);
        Some((flag == 1).then(|| bytes.to_vec()))
    }

    fn number(&mut self) -> Option<u64> {
        Some(u64::from_be_bytes(self.0.split_off(..8)?.try_into().ok()?))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = u32::from_be_bytes(self.0.split_off(..4)?.try_into().ok()?);
        self.0.split_off(..length as usize)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }
}

fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}
