//! Moves rigid bodies with nalgebra, whose small vectors and matrices are generic over their size and storage.

use nalgebra::{DMatrix, Isometry3, Matrix3, Point3, UnitQuaternion, Vector3};
use std::hint::black_box;
use workloads::Dice;

fn main() {
    let mut dice = Dice::default();
    let mut number = || dice.below(2_000) as f64 / 1_000.0 - 0.9995;
    let mut vector = || Vector3::from_fn(|_, _| number());
    let mut bodies = Vec::from_iter((0..1_024).map(|_| (Isometry3::new(vector(), vector()), vector(), vector())));
    let (corner, inertia) = (Point3::from(vector()), Matrix3::from_diagonal(&Vector3::new(1.0, 2.0, 3.0)));
    let coupling = DMatrix::from_fn(48, 48, |row, column| number() + if row == column { 9.0 } else { 0.0 });
    for _ in 0..workloads::repeats() {
        let mut energy = 0.0;
        for (pose, speed, spin) in &mut bodies {
            let turn = pose.rotation.to_rotation_matrix().into_inner();
            let tensor = turn * inertia * turn.transpose();
            let torque = (*pose * corner).coords.cross(speed).normalize();
            *spin = *spin * 0.99 + tensor.try_inverse().unwrap_or(inertia) * torque * 0.01;
            pose.translation.vector += *speed * 0.001;
            pose.rotation = UnitQuaternion::from_scaled_axis(*spin * 0.01) * pose.rotation;
            energy += spin.dot(&(tensor * *spin)) + speed.norm_squared();
        }
        black_box((energy, black_box(&coupling).clone().lu().determinant()));
    }
}
