//! Ordered tables, byte strings and indexes, on one sled tree. Nothing here knows what is stored.
//!
//! sled's speed, memory and start-up time all follow the number of rows, so records do not get a row each:
//! [`Table`] packs them into pages, [`Heap`] packs bodies into chunks, and [`Index`] writes its entries late
//! and in bulk. Each keeps its changes in memory until it is flushed into a [`Batch`].

pub mod codec;
mod disk;
mod folder;
mod heap;
mod index;
mod table;
#[cfg(test)]
mod tests;

pub use disk::{Batch, Disk, Space};
pub use folder::{Folder, check_version};
pub use heap::{Blob, Heap, Packed};
pub use index::{Entry, Index, Marks};
pub use table::{Direction, Table};
