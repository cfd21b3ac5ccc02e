//! Takes a connection string apart, by libpq's two grammars. Errors quote nothing: any part may be a password.

use percent_encoding::percent_decode_str;

use super::{parameters::is_known, refusal};
use crate::{Error, Result};

/// Names and values, in the order in which they were written.
pub(super) type Pairs = Vec<(String, String)>;

pub(super) fn parse(text: &str) -> Result<Pairs> {
    let is_name = |text: &str| text.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    let pairs = match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
        Some(url) => parse_url(url)?,
        None => match text.split_once('=') {
            Some((first, _)) if is_name(first.trim()) => parse_words(text)?,
            None if text.trim().is_empty() => Pairs::new(),
            None if is_name(text) => vec![("dbname".to_owned(), text.to_owned())],
            _ => return Err(malformed("has no postgres:// scheme")),
        },
    };
    if pairs.iter().any(|(_, value)| value.contains('\0')) {
        return Err(refusal("has a zero byte"));
    }
    Ok(pairs)
}

pub(super) fn malformed(cause: &str) -> Error {
    refusal(format_args!("{cause}; write it as postgres://user:password@host/database"))
}

/// `[user[:password]@][host[:port][,...]][/dbname][?name=value[&...]]`
fn parse_url(url: &str) -> Result<Pairs> {
    let (credentials, rest) = split_credentials(url);
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (addresses, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(split_address).collect::<Result<_>>()?;
    // Parts of a password with a bare / would be taken for the port and the database, and so be shown.
    let has_ports_only = ports.iter().all(|port| port.is_empty() || port.parse::<u16>().is_ok());
    let cuts_password = |(_, after): (&str, &str)| !has_ports_only || after.contains(['/', ':']);
    if credentials.is_empty() && addresses.contains(':') && database.split_once('@').is_some_and(cuts_password) {
        return Err(refusal("has an @ after a /; write a password's / as %2F, and a database's @ as %40"));
    }
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut pairs = Pairs::new();
    for (name, value) in
        [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)]
    {
        if !value.is_empty() {
            pairs.push((name.to_owned(), decoded(value)?));
        }
    }
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or_else(|| malformed("has a parameter without ="))?;
        pairs.push((decoded(name)?, decoded(value)?));
    }
    Ok(pairs)
}

/// A password may hold a bare `?` or `@`, and a parameter a bare `@`.
fn split_credentials(url: &str) -> (&str, &str) {
    let starts_query = |&at: &usize| url[at + 1..].split_once('=').is_some_and(|(name, _)| is_known(name));
    let query = url.match_indices('?').map(|(at, _)| at).find(starts_query);
    let end = query.into_iter().chain(url.find('/')).min().unwrap_or(url.len());
    url[..end].rfind('@').map_or(("", url), |at| (&url[..at], &url[at + 1..]))
}

fn split_address(address: &str) -> Result<(&str, &str)> {
    let Some(bracketed) = address.strip_prefix('[') else {
        return Ok(address.split_once(':').unwrap_or((address, "")));
    };
    match bracketed.split_once(']') {
        Some((host, "")) if !host.is_empty() => Ok((host, "")),
        Some((host, port)) if !host.is_empty() && port.starts_with(':') => Ok((host, &port[1..])),
        _ => Err(malformed("has an invalid IPv6 address")),
    }
}

fn decoded(text: &str) -> Result<String> {
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| refusal("is not UTF-8 once it is decoded"))?.into())
}

/// `name = value` or `name = 'value'`, where a backslash escapes the next character.
fn parse_words(text: &str) -> Result<Pairs> {
    let mut pairs = Pairs::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        let word = rest.split_once('=').map(|(name, after)| (name.trim_ascii_end(), after.trim_ascii_start()));
        let (name, after) = word
            .filter(|(name, _)| !name.contains(char::is_whitespace))
            .ok_or_else(|| refusal("has a word without =; put a value that has spaces in single quotes"))?;
        let quoted = after.starts_with('\'');
        let mut letters = after[usize::from(quoted)..].chars();
        let mut value = String::new();
        loop {
            match letters.next() {
                Some('\\') => value.extend(letters.next()),
                Some('\'') if quoted => break,
                Some(letter) if quoted || !letter.is_ascii_whitespace() => value.push(letter),
                None if quoted => return Err(refusal("has a quote that is not closed")),
                _ => break,
            }
        }
        pairs.push((name.to_owned(), value));
        rest = letters.as_str().trim_ascii_start();
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn both_grammars_give_the_parameters_that_libpq_finds() {
        for (text, expected) in [
            ("postgresql://", ""),
            ("app", "dbname=app"),
            ("postgres://u:p%40w@h:1/d?sslmode=require", "user=u|password=p@w|host=h|port=1|dbname=d|sslmode=require"),
            ("postgresql://u:pw@/d?host=/socket/dir", "user=u|password=pw|dbname=d|host=/socket/dir"),
            ("postgres://%2Frun%2Fpg:5433", "host=/run/pg|port=5433"),
            ("postgres://a:1,[::1],[::2]:3,b/d", "host=a,::1,::2,b|port=1,,3,|dbname=d"),
            ("postgres://u:a?b#c@d@h", "user=u|password=a?b#c@d|host=h"),
            ("postgres://h?user=me@example&password=a+b&", "host=h|user=me@example|password=a+b"),
            ("postgres://?options=-c%20a%3Db", "options=-c a=b"),
            (r" host = h  password='a \' \\ b'user=c\ d dbname=''", r"host=h|password=a ' \ b|user=c d|dbname="),
        ] {
            let pairs = parse(text).unwrap().into_iter().map(|(name, value)| format!("{name}={value}"));
            assert_eq!(Vec::from_iter(pairs).join("|"), expected, "{text}");
        }
    }
}
