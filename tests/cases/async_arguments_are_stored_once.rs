//! Probes add a little to each future, and do not multiply the size of one that holds others. Arguments of every shape
//! reach the body.
//! calls: wrap 4
//! calls: leaf 1
//! calls: Holder::mixed 1
#![forbid(unsafe_code)]
use profiler_rt::profiled;
use std::future::Future;
use std::task::{Context, Poll, Waker};

#[profiled(skip)]
mod plain {
    pub async fn leaf(bytes: [u8; 1024]) -> u8 {
        std::future::ready(()).await;
        std::hint::black_box(&bytes)[0]
    }

    pub async fn wrap<F: std::future::Future>(future: F) -> F::Output {
        future.await
    }
}

#[profiled]
async fn leaf(bytes: [u8; 1024]) -> u8 {
    std::future::ready(()).await;
    std::hint::black_box(&bytes)[0]
}

#[profiled]
async fn wrap<F: Future>(future: F) -> F::Output {
    future.await
}

struct Holder(u8);

#[profiled]
impl Holder {
    async fn mixed<'a>(&self, #[cfg(any())] absent: u8, #[cfg(all())] present: u8, text: &'a mut String, _: Vec<u8>) -> &'a str {
        text.push(char::from(self.0 + present));
        text
    }
}

fn now<F: Future + Send>(future: F) -> Poll<F::Output> {
    Box::pin(future).as_mut().poll(&mut Context::from_waker(Waker::noop()))
}

fn main() {
    let plain = size_of_val(&plain::wrap(plain::wrap(plain::wrap(plain::wrap(plain::leaf([7; 1024]))))));
    let future = wrap(wrap(wrap(wrap(leaf([7; 1024])))));
    assert!(size_of_val(&future) <= plain + plain / 10, "{} bytes against {plain}", size_of_val(&future));
    assert_eq!(now(future), Poll::Ready(7));
    assert_eq!(now(Holder(b'a').mixed(1, &mut String::new(), Vec::new())), Poll::Ready("b"));
}
