mod invariants;
mod keys;
mod properties;
mod saved;
mod vectors;
