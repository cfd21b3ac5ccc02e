//! Messages to and from the server, while the relay logs in.

use std::io;

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::message::backend::{ErrorResponseBody, Header, Message};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::failure::{Attempt, Failure};

const LONGEST_MESSAGE: i32 = 1 << 20;

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(super) struct Wire {
    stream: Box<dyn Stream>,
    unread: BytesMut,
}

impl Wire {
    pub(super) fn new(stream: Box<dyn Stream>) -> Self {
        Self { stream, unread: BytesMut::new() }
    }

    pub(super) async fn send(&mut self, write: impl FnOnce(&mut BytesMut) -> io::Result<()>) -> io::Result<()> {
        let mut message = BytesMut::new();
        write(&mut message)?;
        self.send_bytes(&message).await
    }

    pub(super) async fn send_bytes(&mut self, message: &[u8]) -> io::Result<()> {
        self.stream.write_all(message).await?;
        self.stream.flush().await
    }

    /// The next message that is neither a notice nor an error.
    pub(super) async fn receive(&mut self) -> Attempt<Message> {
        loop {
            if Header::parse(&self.unread)?.is_some_and(|header| header.len() > LONGEST_MESSAGE) {
                return Err(not_postgres());
            }
            match Message::parse(&mut self.unread)? {
                Some(Message::ErrorResponse(error)) => return Err(refusal(&error)?),
                Some(Message::NoticeResponse(_)) => {}
                Some(message) => return Ok(message),
                None if self.stream.read_buf(&mut self.unread).await? > 0 => {}
                None => return Err(Failure::new("the server closed the connection")),
            }
        }
    }

    pub(super) fn into_parts(self) -> (Box<dyn Stream>, BytesMut) {
        (self.stream, self.unread)
    }
}

pub(super) fn not_postgres() -> Failure {
    Failure::new("the server does not answer as Postgres does")
}

fn refusal(error: &ErrorResponseBody) -> io::Result<Failure> {
    let (mut failure, mut fields) = (Failure::new("the server refused"), error.fields());
    while let Some(field) = fields.next()? {
        let value = String::from_utf8_lossy(field.value_bytes()).into_owned();
        match field.type_() {
            b'C' => failure.sqlstate = value,
            b'M' => failure.message = value,
            _ => {}
        }
    }
    Ok(failure)
}
