//! What the quick scanner and the JSON scanner hand their findings to.

use std::borrow::Cow;
use std::ops::Range;

use crate::yaml::tree::Quoting;

pub struct Scalar<'t> {
    pub content: Cow<'t, str>,
    /// None for a `|` scalar.
    pub quoting: Option<Quoting>,
    pub span: Range<usize>,
}

impl Scalar<'_> {
    pub fn is_unquoted(&self) -> bool {
        self.quoting == Some(Quoting::Plain)
    }
}

/// Takes the parts of a document in order. A method that returns None ends the scan.
pub trait Sink<'t> {
    fn open(&mut self, is_list: bool, flow: bool, span: Range<usize>) -> Option<()>;
    fn key(&mut self, key: Scalar<'t>) -> Option<()>;
    fn scalar(&mut self, scalar: Scalar<'t>) -> Option<()>;
    fn close(&mut self) -> Option<()>;
    /// An item of a block list starts here.
    fn dash(&mut self, _at: usize) {}
    fn comment(&mut self, _span: Range<usize>) {}
}
