//! The planner's tests, which need no database.
//!
//! | Module | Holds |
//! |---|---|
//! | `harness` | a `Pool`, which changes a model of the database and a planner's state together |
//! | `cases` | examples of each rule, written out |
//! | `histories` | generated sequences of events |
//! | `invariants` | what must be true of any plan; every round of every test is checked |
//! | `reference` | a slow and plain planner, whose plans the histories compare with the real one's |
//! | `plain_rules` | the rules that the invariants and the reference share |

mod cases;
mod harness;
mod histories;
mod invariants;
mod plain_rules;
mod reference;
