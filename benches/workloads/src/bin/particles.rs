//! Turns, moves and lights particles with cgmath, whose 3D vectors are written in traits and macros.

use cgmath::prelude::*;
use cgmath::{Deg, Matrix4, Point3, Quaternion, Vector3, perspective};
use std::hint::black_box;
use workloads::Dice;

fn main() {
    let mut dice = Dice::default();
    let mut vector = || Vector3::from([(); 3].map(|()| dice.below(2_000) as f32 / 100.0 - 9.995));
    let (mut places, mut speeds): (Vec<_>, Vec<_>) = (0..4_096).map(|_| (Point3::from_vec(vector()), vector())).unzip();
    let (mut on_screen, sun) = (places.clone(), vector().normalize());
    for frame in 0..workloads::repeats() {
        let turn = Quaternion::from_axis_angle(sun, Deg(0.5));
        for (place, speed) in places.iter_mut().zip(&mut speeds) {
            *speed = turn * *speed - place.to_vec() * 0.01;
            *place += *speed * 0.01;
        }
        let camera = perspective(Deg(60.0), 1.5, 0.1, 100.0) * Matrix4::from_angle_y(Deg(frame as f32));
        on_screen.iter_mut().zip(&places).for_each(|(seen, place)| *seen = camera.transform_point(*place));
        let light: f32 = speeds.iter().map(|speed| speed.cross(sun).normalize().dot(*speed + sun).max(0.0)).sum();
        black_box((light, &on_screen));
    }
}
