//! What the conformance suite cannot see: JSON, transports, threads and child processes.

use std::io::{BufRead, BufReader, Write};
use std::{net::TcpListener, process::Command, sync::Mutex, thread, time::Duration};

use serde::{Deserialize, Serialize};
use wkflow::{Answer, Call, CallError, Client, JsonError, Transport};

/// An instance whose progress is the last payload that it was sent.
#[derive(Default)]
struct Echo(Mutex<Vec<u8>>);

impl Transport for Echo {
    fn call(&self, call: &Call<'_>) -> Result<Answer, CallError> {
        let mut last = self.0.lock().unwrap();
        if call.method == "POST" {
            *last = call.body.to_vec();
        }
        let body = [&1u64.to_be_bytes()[..], &(last.len() as u32).to_be_bytes(), &last].concat();
        Ok(Answer { status: 200, body, busy: false })
    }
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Reading(u64, f64);

#[test]
fn json_arrives_unchanged_from_a_clone_on_another_thread() {
    let echo = Client::with_transport("echo", Echo::default());
    let (clone, reading) = (echo.clone(), Reading(u64::MAX, 1.0715660391465826e-75));
    thread::scope(|scope| {
        scope.spawn(|| clone.send_event_json("e", "next", None, &reading).unwrap());
    });
    assert_eq!(echo.progress_json("e").unwrap(), Some(reading));
    assert!(matches!(echo.progress_json::<String>("e"), Err(JsonError::Json(_))));
    let not_a_number = echo.send_event_json("e", "next", None, &Some([Reading(1, f64::NAN)]));
    assert_eq!(not_a_number.unwrap_err().to_string(), "JSON has no NaN and no infinity");
    echo.send_event("e", "next", "").unwrap();
    assert_eq!(echo.progress_json("e").unwrap(), Some(()));
}

#[test]
fn neither_a_log_nor_a_child_process_gets_what_is_the_clients() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let builder = Client::builder("orders").token("s3cret").timeout(Duration::MAX);
    let orders = builder.url(format!("http://{}", listener.local_addr().unwrap())).build().unwrap();
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream
            .write_all(b"HTTP/1.1 200 \r\nwkflow-relayed: 1\r\ncontent-length: 0\r\n\r\n")
            .unwrap();
        stream
    });
    orders.send_event("o-1", "paid", "").unwrap();
    let _kept_open = server.join().unwrap();

    assert!(!format!("{orders:?}").contains("s3cret"));
    let open = Command::new("ls").args(["-lL", "/dev/fd/"]).output().unwrap().stdout;
    let open = String::from_utf8(open).unwrap();
    assert!(!open.is_empty() && !open.contains("\ns"), "{open}");
}
