//! What the command line shows people: progress bars and tables.

pub mod progress;
pub mod table;
