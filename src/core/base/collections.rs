//! Building ordered maps and sets.

pub trait Inserted: Iterator + Sized {
    /// Like `collect`, by inserting each item. To collect an ordered map or set compiles a sort for each call site.
    fn inserted<C: Default + Extend<Self::Item>>(self) -> C {
        let mut collection = C::default();
        collection.extend(self);
        collection
    }
}

impl<I: Iterator> Inserted for I {}
