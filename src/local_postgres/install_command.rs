//! The command that installs the server programs.

use std::path::Path;

use nix::unistd::geteuid;

/// Each system's package manager, and its command. `{sudo}` is empty for root.
const PACKAGE_MANAGERS: [(&str, &str); 7] = [
    // A new container has no list of packages yet.
    ("/usr/bin/apt-get", "{sudo}apt-get update && {sudo}apt-get install -y postgresql"),
    ("/usr/bin/dnf", "{sudo}dnf install -y postgresql-server"),
    ("/usr/bin/zypper", "{sudo}zypper install -y postgresql-server"),
    ("/usr/bin/pacman", "{sudo}pacman -S --needed postgresql"),
    ("/sbin/apk", "{sudo}apk add postgresql"),
    ("/opt/homebrew/bin/brew", "brew install postgresql@17"),
    ("/usr/local/bin/brew", "brew install postgresql@17"),
];

pub(super) fn on_this_system() -> Option<String> {
    command(|program| Path::new(program).is_file(), geteuid().is_root())
}

fn command(exists: impl Fn(&str) -> bool, is_root: bool) -> Option<String> {
    let (_, command) = PACKAGE_MANAGERS.iter().find(|(program, _)| exists(program))?;
    Some(command.replace("{sudo}", if is_root { "" } else { "sudo " }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_that_of_the_package_manager_and_has_sudo_where_needed() {
        let with = |manager: &str, is_root| command(|program| program.ends_with(manager), is_root);
        assert_eq!(with("apt-get", false).unwrap(), "sudo apt-get update && sudo apt-get install -y postgresql");
        assert_eq!(with("dnf", true).unwrap(), "dnf install -y postgresql-server");
        assert_eq!(with("brew", false).unwrap(), "brew install postgresql@17");
        assert_eq!(with("nix-env", false), None);
    }
}
