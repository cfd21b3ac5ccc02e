//! The password file and the service file.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use super::{parameters::variable, refusal, syntax::Pairs};
use crate::Result;

pub(super) fn in_home(name: &str) -> Option<PathBuf> {
    Some(env::home_dir()?.join(name))
}

/// Without the byte-order mark that an editor may have put before the first line.
pub(super) fn read(file: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(file)?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

/// libpq reads bytes, so a comment in another encoding does no harm.
fn text_of(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read(file).ok()?).into_owned())
}

/// The password on the first line that matches `key`: host, port, database and user.
pub(super) fn password(file: &Path, key: [&str; 4]) -> Option<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&fs::metadata(file).ok()?) & 0o077 != 0 {
        static WARNED: std::sync::Once = std::sync::Once::new();
        WARNED.call_once(|| tracing::warn!("{} is ignored, since others may read it; chmod 600 it", file.display()));
        return None;
    }
    text_of(file)?.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = fields(line).into_iter();
        let matches = key.iter().all(|part| fields.next().is_some_and(|field| field == "*" || field == *part));
        fields.next().filter(|_| matches)
    })
}

fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or('\\')),
            letter => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

/// The parameters of a service, from the user's file or else the system's.
pub(super) fn service(name: &str) -> Result<Pairs> {
    let own = variable("PGSERVICEFILE").map(PathBuf::from).or_else(|| in_home(".pg_service.conf"));
    // libpq has this directory compiled in, and the default is Debian's.
    let system = variable("PGSYSCONFDIR").unwrap_or_else(|| "/etc/postgresql-common".to_owned());
    let heading = format!("[{name}]");
    for file in own.into_iter().chain([Path::new(&system).join("pg_service.conf")]) {
        let text = text_of(&file).unwrap_or_default();
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        if !lines.any(|line| line.starts_with(&heading)) {
            continue;
        }
        let pair = |line: &str| match line.split_once('=') {
            Some((name, value)) if name != "service" => Ok((name.to_owned(), value.to_owned())),
            _ => Err(refusal(format_args!("names a service that has an invalid line in {}", file.display()))),
        };
        // In a service, the first value of a parameter counts.
        let lines = Vec::from_iter(lines.take_while(|line| !line.starts_with('[')));
        return lines.into_iter().rev().map(pair).collect();
    }
    Err(refusal(format_args!(
        "names the service {name:?}, which no service file has; set PGSERVICEFILE to one that has it, saved as UTF-8"
    )))
}
