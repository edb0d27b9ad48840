//! Takes one order through the orders workflow at `WKFLOW_URL`, and shows each state.
//! Start a runner first, with: wkflow-runner serve

use std::error::Error;
use std::time::{Duration, UNIX_EPOCH};

const MINUTE: Duration = Duration::from_secs(60);

fn main() -> Result<(), Box<dyn Error>> {
    let orders = wkflow::Client::new("orders");
    let id = format!("rust-{}", UNIX_EPOCH.elapsed()?.as_millis());

    let status = orders.start(&id, "item=lamp;cooloff_ms=200")?;
    println!("{id}: {:?}", status.state);

    let status = orders.wait_for_event(&id, "approved", MINUTE)?;
    println!("{id}: {:?} for {:?}", status.state, status.waiting_for);

    orders.send_event(&id, "approved", "")?;
    let output = orders.result(&id, MINUTE)?;
    println!("{id}: Completed with {:?}", String::from_utf8(output)?);
    Ok(())
}
