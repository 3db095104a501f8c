//! A run never loses or repeats finished work, however its process ends.

mod full_disk;
mod kills;
mod subject;
