//! The waiting classes of a pool, in the order in which they are taken.
//!
//! | Module | Holds |
//! |---|---|
//! | `classes`, `class` | the [`Backlog`], and the jobs of each class that have been read |
//! | `order`, `siblings` | the tree that says which class is next |
//! | `turns`, `usage` | the two kinds of fairness, which move queues and tenants in that tree |
//! | `parked` | the parts of the tree that are passed over, and what wakes them |
//! | `shapes`, `without_room` | each shape's ranking of workers, and the shapes that have no room |
//! | `families` | how much of a large family has been read |

mod class;
mod classes;
mod families;
mod order;
mod parked;
mod shapes;
mod siblings;
mod turns;
mod usage;
mod without_room;

pub use class::Class;
pub use classes::Backlog;
pub use families::Rest;
pub use order::Path;
pub use parked::WakeEvent;
pub use shapes::{ShapeState, Shapes};

/// A class's place in the [`Backlog`]. It is used again once the class is forgotten.
pub type ClassKey = usize;

/// A shape's place among the [`Shapes`]. It is used again once the shape is forgotten.
pub type ShapeKey = usize;

/// A node's place in the tree that orders the classes.
pub type NodeKey = usize;
