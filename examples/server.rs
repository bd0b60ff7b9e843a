//! A web server whose slowest handler hardly runs at all: it waits. Stop it with Ctrl-C or SIGTERM, and look at the
//! async section of the report.
//!
//!     cargo run --release --features profile --example server

use axum::Router;
use axum::routing::get;
use profiler_rt::profiled;
use std::time::Duration;

#[profiled]
mod handlers {
    use super::Duration;

    async fn query_database() -> u32 {
        tokio::time::sleep(Duration::from_millis(800)).await;
        42
    }

    pub async fn orders() -> String {
        format!("{} orders\n", query_database().await)
    }

    /// Gives up on the database, which cancels the query.
    pub async fn suggestions() -> String {
        let found = tokio::time::timeout(Duration::from_millis(50), query_database()).await;
        format!("{} suggestions\n", found.unwrap_or(0))
    }

    /// Yields as it works, and so moves between the runtime's threads.
    pub async fn checksum() -> String {
        let mut sum = 0u64;
        for _ in 0..10 {
            sum = (0..50_000).fold(sum, |sum, n| std::hint::black_box(sum.rotate_left(5) ^ n));
            tokio::task::yield_now().await;
        }
        format!("{sum:x}\n")
    }
}

#[tokio::main(worker_threads = 4)]
async fn main() -> std::io::Result<()> {
    let routes = [
        ("/orders", get(handlers::orders)),
        ("/suggestions", get(handlers::suggestions)),
        ("/checksum", get(handlers::checksum)),
    ];
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{} serves /orders, /suggestions and /checksum", listener.local_addr()?);
    axum::serve(listener, routes.into_iter().fold(Router::new(), |router, (path, handler)| router.route(path, handler)))
        .await
}
