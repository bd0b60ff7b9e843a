//! The one kind of sink that dumps are written to, so that the code which writes them is compiled only once.

use profiler_report::dump::Sink;

/// What takes one piece after another.
pub type Receiver<'a> = &'a mut dyn FnMut(&[u8]);

/// Gathers bytes, and passes them on when it is full and when it is dropped.
pub struct DumpSink<'a> {
    receiver: Option<Receiver<'a>>,
    length: usize,
    bytes: [u8; 1024],
}

impl<'a> DumpSink<'a> {
    pub fn to(receiver: Receiver<'a>) -> Self {
        DumpSink { receiver: Some(receiver), length: 0, bytes: [0; _] }
    }

    /// For draining figures that nobody wants.
    pub fn nowhere() -> Self {
        DumpSink { receiver: None, length: 0, bytes: [0; _] }
    }

    pub fn is_read(&self) -> bool {
        self.receiver.is_some()
    }

    /// Appends a list of addresses.
    pub fn stack(&mut self, frames: impl Iterator<Item = u64>) {
        self.list(frames, |sink, address| sink.numbers([address]));
    }

    #[cold]
    #[inline(never)]
    fn pass_on(&mut self, rest: &[u8]) {
        if let Some(receive) = &mut self.receiver {
            receive(&self.bytes[..self.length]);
            receive(rest);
        }
        self.length = 0;
    }
}

impl Sink for DumpSink<'_> {
    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        let Some(place) = self.bytes.get_mut(self.length..self.length + bytes.len()) else {
            return self.pass_on(bytes);
        };
        place.copy_from_slice(bytes);
        self.length += bytes.len();
    }
}

impl Drop for DumpSink<'_> {
    fn drop(&mut self) {
        self.pass_on(&[]);
    }
}
