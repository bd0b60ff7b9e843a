//! Two threads that do nothing but wake each other, through channels or through pipes.

use std::io::{Read, Write, pipe};
use std::sync::mpsc::channel;
use std::thread::spawn;

const ROUNDS: usize = 200_000;

fn main() {
    if std::env::args().len() > 1 {
        let ((mut far_in, mut near_out), (mut near_in, mut far_out)) = (pipe().unwrap(), pipe().unwrap());
        spawn(move || while far_in.read_exact(&mut [0]).and_then(|()| far_out.write_all(&[0])).is_ok() {});
        return (0..ROUNDS).for_each(|_| near_out.write_all(&[0]).and_then(|()| near_in.read_exact(&mut [0])).unwrap());
    }
    let ((near_out, far_in), (far_out, near_in)) = (channel(), channel());
    spawn(move || far_in.iter().try_for_each(|()| far_out.send(())));
    (0..ROUNDS).for_each(|_| near_out.send(()).map(|()| near_in.recv().unwrap()).unwrap());
}
