//! The little that the relay says to sqlx as a server.

use std::io;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::failure::Failure;

const LONGEST_MESSAGE: u32 = 10_000;
const AUTHENTICATED: u32 = 0;
const SEND_PASSWORD: u32 = 3;

/// Checks the password, and returns the start-up message for the real server.
pub(super) async fn admit(client: &mut TcpStream, password: &str) -> io::Result<Vec<u8>> {
    let startup = read_body(client).await?;
    client.write_all(&message(b'R', &SEND_PASSWORD.to_be_bytes())).await?;
    let (_tag, given) = (client.read_u8().await?, read_body(client).await?);
    // Digests are compared, so that the time it takes says nothing of the password.
    let digest = |text: &[u8]| ring::digest::digest(&ring::digest::SHA256, text);
    if digest(&given).as_ref() != digest(format!("{password}\0").as_bytes()).as_ref() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    Ok(with_length(&startup))
}

pub(super) fn welcome(parameters: &[(String, String)]) -> Vec<u8> {
    let mut messages = message(b'R', &AUTHENTICATED.to_be_bytes());
    for (name, value) in parameters {
        messages.extend(message(b'S', format!("{name}\0{value}\0").as_bytes()));
    }
    messages.extend(message(b'Z', b"I"));
    messages
}

pub(super) fn refusal(failure: &Failure) -> Vec<u8> {
    let text = failure.message.replace('\0', "");
    message(b'E', format!("SFATAL\0VFATAL\0C{}\0M{text}\0\0", failure.sqlstate).as_bytes())
}

async fn read_body(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let length @ 4..=LONGEST_MESSAGE = client.read_u32().await? else { return Err(io::ErrorKind::InvalidData.into()) };
    let mut body = vec![0; length as usize - 4];
    client.read_exact(&mut body).await?;
    Ok(body)
}

fn message(tag: u8, body: &[u8]) -> Vec<u8> {
    [vec![tag], with_length(body)].concat()
}

fn with_length(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32 + 4).to_be_bytes(), body].concat()
}
