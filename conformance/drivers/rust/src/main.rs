//! Lets the conformance suite judge the Rust client. docs/conformance.md has the protocol.

use std::{collections::HashMap, io, thread, time::Duration};

use serde_json::{Value, json};
use wkflow::{BuildError, Client, Error, Status, WaitError};

type Request = HashMap<String, String>;

const FEATURES: &str =
    "http wait result extensions threads ca-file proxy exact-numbers exact-messages";

fn main() {
    println!("{}", json!({"protocol": 1, "features": Vec::from_iter(FEATURES.split(' '))}));
    let mut client = None;
    for line in io::stdin().lines() {
        let request: Request = serde_json::from_str(&line.unwrap()).unwrap();
        match request["op"].as_str() {
            "open" => match open(&request).map(|opened| client = Some(opened)) {
                Ok(()) => println!("{}", json!({"result": "ok"})),
                Err(error) => {
                    println!("{}", json!({"result": "rejected", "message": shown(error)}))
                }
            },
            "statuses" => statuses(client.as_ref().unwrap(), &request["ids"]),
            _ => {
                println!("{}", perform(client.as_ref().unwrap(), &request).unwrap_or_else(failure))
            }
        }
    }
}

fn open(request: &Request) -> Result<Client, BuildError> {
    let mut builder = Client::builder(text(&request["class"]));
    for (key, value) in request {
        builder = match key.as_str() {
            "url" => builder.url(text(value)),
            "token" => builder.token(text(value)),
            "ca_file" => builder.ca_file(text(value)),
            "timeout_ms" => builder.timeout(timeout(request)),
            "retries" => builder.retries(value.parse().unwrap()),
            _ => builder,
        };
    }
    builder.build()
}

fn perform(client: &Client, request: &Request) -> Result<Value, WaitError> {
    let id = &text(&request["id"]);
    let bytes = |key: &str| hex::decode(&request[key]).unwrap();
    Ok(match request["op"].as_str() {
        "start" => status_reply(client.start(id, bytes("input"))?, None),
        "status" => status_reply(client.status(id)?, None),
        "cancel" => status_reply(client.cancel(id)?, None),
        "send_event" => {
            let name = &text(&request["name"]);
            match request.get("key") {
                Some(key) => client.send_keyed_event(id, name, &text(key), bytes("payload"))?,
                None => client.send_event(id, name, bytes("payload"))?,
            }
            json!({"result": "ok"})
        }
        "progress" => {
            json!({"result": "progress", "progress": client.progress(id)?.map(hex::encode)})
        }
        "wait" => {
            let status = match request.get("event") {
                Some(name) => client.wait_for_event(id, &text(name), timeout(request))?,
                None => client.wait(id, timeout(request))?,
            };
            status_reply(status, Some(true))
        }
        "result" => {
            json!({"result": "output", "output": hex::encode(client.result(id, timeout(request))?)})
        }
        op => panic!("unknown op {op}"),
    })
}

fn statuses(client: &Client, ids: &str) {
    thread::scope(|scope| {
        let ask = |id| scope.spawn(move || client.status(&text(id)));
        for asking in Vec::from_iter(ids.split(',').map(ask)) {
            let reply = asking.join().unwrap().map(|status| status_reply(status, None));
            println!("{}", reply.unwrap_or_else(|error| failure(error.into())));
        }
    });
}

fn status_reply(status: Status, reached: Option<bool>) -> Value {
    let mut reply = json!({
        "result": "status",
        "state": state_name(&status),
        "is_held": status.is_held(),
        "wake_at": status.wake_at.map(|ms| ms.to_string()),
        "waiting_for": Vec::from_iter(status.waiting_for.iter().map(hex::encode)),
        "output": status.output.map(hex::encode),
        "error": status.error.map(hex::encode),
        "positions": status.positions.to_string(),
    });
    if let Some(reached) = reached {
        reply["reached"] = reached.into();
    }
    reply
}

fn failure(error: WaitError) -> Value {
    let message = shown(&error);
    match error {
        WaitError::Timeout(status) => status_reply(status, Some(false)),
        WaitError::Failed(status) => {
            json!({"result": "failed", "state": state_name(&status), "message": message})
        }
        WaitError::Poll(error) => {
            let (kind, status) = match error {
                Error::Unknown => ("unknown", 0),
                Error::Finished => ("finished", 0),
                Error::Call(_) => ("call", 0),
                Error::Refused(status, _) => ("refused", status),
            };
            json!({
                "result": "error", "kind": kind, "status": status,
                "message": message, "undelivered": error.undelivered(),
            })
        }
    }
}

fn state_name(status: &Status) -> String {
    format!("{:?}", status.state).to_lowercase()
}

fn timeout(request: &Request) -> Duration {
    Duration::from_millis(request["timeout_ms"].parse().unwrap())
}

fn text(digits: &str) -> String {
    String::from_utf8(hex::decode(digits).unwrap()).unwrap()
}

fn shown(error: impl ToString) -> String {
    hex::encode(error.to_string())
}
