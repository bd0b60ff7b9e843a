//! The example server, loaded over loopback and stopped by SIGTERM.

use crate::support::{Project, Run, Saved, command, empty_directory, send};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

const CLIENTS: u64 = 24;

fn request(address: &str, path: &str) {
    let mut connection = TcpStream::connect(address).unwrap();
    write!(connection, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    let mut response = String::new();
    connection.read_to_string(&mut response).unwrap();
    assert!(response.contains("200 OK"), "{response}");
}

#[test]
#[ignore = "is slow"]
fn the_async_section_leads_with_what_waited() {
    let file = empty_directory().join("profile.json");
    let mut server = command(Project::checkout().build("--features profile --example server").join("server"));
    let mut server = server.env("PROFILE_JSON", &file).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let greeting = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = greeting.trim_start_matches("http://").split(' ').next().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| ["/checksum", "/suggestions", "/orders"].map(|path| request(address, path)));
        }
    });
    send(&server, libc::SIGTERM);
    let (run, saved) = (Run::from(server.wait_with_output().unwrap()), Saved::read(&file));
    assert_eq!(run.status.signal(), Some(libc::SIGTERM));

    let futures = |name, key: &str| saved.function(name)["futures"][key].as_u64().unwrap();
    assert_eq!(
        ["orders", "suggestions", "checksum", "query_database"].map(|name| saved.calls(name)),
        [CLIENTS, CLIENTS, CLIENTS, 2 * CLIENTS]
    );
    assert_eq!([futures("query_database", "completed"), futures("query_database", "cancelled")], [CLIENTS; 2]);
    assert_eq!(futures("checksum", "polls"), 11 * CLIENTS);
    assert!(saved.function("orders")["p50_ns"].as_u64().unwrap() > 760_000_000);
    let first_async_row = run.stderr.split_once("async, from first poll to end\n").unwrap().1.lines().next().unwrap();
    // On a starved machine the checksums take longer than the queries.
    let elapsed_ns = |name| futures(name, "busy_ns") + futures(name, "suspended_ns");
    let longest = if elapsed_ns("checksum") > elapsed_ns("query_database") { "checksum" } else { "query_database" };
    assert!(first_async_row.contains(&format!("handlers::{longest} ")), "{}", run.stderr);
    println!("{}", run.stderr);
}
