//! A blocking client for WasmKeep's durable workflows, for programs outside the cluster.
//!
//! ```no_run
//! let orders = wkflow::Client::new("orders");
//! orders.start("order-1", "item=lamp")?;
//! orders.send_event("order-1", "approved", "")?;
//! let output = orders.result("order-1", std::time::Duration::from_secs(60))?;
//! # Ok::<(), wkflow::WaitError>(())
//! ```

mod builder;
mod client;
mod http;
mod json;
mod status;
mod transport;
mod wait;

pub use builder::{BuildError, ClientBuilder};
pub use client::{Client, Error};
pub use json::JsonError;
pub use status::{State, Status};
pub use transport::{Answer, Call, CallError, Transport};
pub use wait::WaitError;
