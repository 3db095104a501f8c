//! Keeps the head and the tail of a stream, in memory that does not grow with it.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::text;

pub(super) struct Capture {
    max_chars: usize,
    /// Enough bytes for `max_chars` characters, and one more to tell that there are too many.
    room: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
}

/// The marker counts toward any cap that is not about as small as the marker itself.
const MARKER_ROOM: usize = 64;
const SMALL_CAP: usize = 1000;

impl Capture {
    pub fn new(max_chars: usize) -> Self {
        let room = max_chars.saturating_add(1).saturating_mul(char::MAX_LEN_UTF8);
        Self { max_chars, room, head: Vec::new(), tail: VecDeque::new(), total: 0 }
    }

    /// Reads to the end. Dropping the future keeps what it has read.
    pub async fn fill(&mut self, stream: Option<&mut (impl AsyncRead + Unpin)>) {
        let Some(stream) = stream else { return };
        let mut chunk = Vec::with_capacity(1 << 16);
        while let Ok(1..) = stream.read_buf(&mut chunk).await {
            self.total += chunk.len() as u64;
            let (head, tail) = chunk.split_at(chunk.len().min(self.room - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            self.tail.drain(..self.tail.len().saturating_sub(self.room));
            chunk.clear();
        }
    }

    /// Decodes only now, so that no character is split between two reads. Those split where bytes
    /// were dropped lie far from both ends, in the part that is cut.
    pub fn into_text(mut self) -> String {
        self.head.extend(self.tail);
        let all = String::from_utf8_lossy(&self.head);
        if all.chars().nth(self.max_chars).is_none() {
            return all.into();
        }
        let kept = self.max_chars - if self.max_chars < SMALL_CAP { 0 } else { MARKER_ROOM };
        let (head, tail) = (text::head(&all, kept.div_ceil(2)), text::tail(&all, kept / 2));
        text::joined(head, self.total.saturating_sub((head.len() + tail.len()) as u64), tail)
    }
}

pub(super) fn discard(stream: Option<impl AsyncRead + Unpin + Send + 'static>) {
    let Some(mut stream) = stream else { return };
    tokio::spawn(async move { tokio::io::copy(&mut stream, &mut tokio::io::sink()).await });
}
