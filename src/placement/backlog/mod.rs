//! The waiting classes of a pool, in the order in which they are taken.

mod class;
mod classes;
mod gates;
mod order;
mod resting;
mod shapes;
mod siblings;
mod turns;

pub use class::Class;
pub use classes::Backlog;
pub use gates::Gate;
pub use order::{NodeKey, Path};
pub use shapes::{ShapeState, Shapes};

/// A class's place in the [`Backlog`]. It is used again once the class is forgotten.
pub type ClassKey = usize;

/// A shape's place among the [`Shapes`]. It is used again once the shape is forgotten.
pub type ShapeKey = usize;
