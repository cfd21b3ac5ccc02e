//! The limits and the use of the control group that this process is in, in either version of cgroups.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// The directories of one controller.
struct Controller {
    /// The process's own group, then each above it that can be seen.
    groups: Vec<PathBuf>,
}

impl Controller {
    /// `memberships` and `mounts` are the texts of /proc/self/cgroup and /proc/self/mountinfo.
    fn find(name: &str, memberships: &str, mounts: &str) -> Option<Self> {
        let has_name = |list: &str| list.split(',').any(|listed| listed == name);
        let memberships = || memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        // Where both versions are mounted, a controller belongs to the first if that has it.
        let (controllers, path) = memberships()
            .find(|(controllers, _)| has_name(controllers))
            .or_else(|| memberships().find(|(controllers, _)| controllers.is_empty()))?;

        // The last, since a later mount hides an earlier one.
        mounts.lines().rev().find_map(|line| {
            let (mount, filesystem) = line.split_once(" - ")?;
            let is_wanted = match filesystem.split(' ').collect::<Vec<_>>()[..] {
                ["cgroup2", ..] => controllers.is_empty(),
                ["cgroup", _, options] => has_name(options),
                _ => false,
            };
            let [root, mounted_at] =
                mount.split(' ').skip(3).take(2).map(unescaped).collect::<Vec<_>>().try_into().ok()?;
            // A container may have only its own part of the tree mounted.
            let below =
                Path::new(path).strip_prefix(root).ok().filter(|below| is_wanted && !below.starts_with(".."))?;
            Some(Self { groups: below.ancestors().map(|group| Path::new(&mounted_at).join(group)).collect() })
        })
    }

    /// The lowest limit on the way up, and the group that has it. Of equals, the outermost.
    fn tightest(&self, limit_of: impl Fn(&Path) -> Option<f64>) -> Option<(f64, &Path)> {
        let limits = self.groups.iter().rev().filter_map(|group| Some((limit_of(group)?, group.as_path())));
        limits.min_by(|one, other| one.0.total_cmp(&other.0))
    }
}

pub(super) struct Cgroup {
    memory: Option<Controller>,
    cpu: Option<Controller>,
    cpu_accounting: Option<Controller>,
}

impl Cgroup {
    pub(super) fn own() -> Self {
        let read = |name| String::from_utf8_lossy(&fs::read(format!("/proc/self/{name}")).unwrap_or_default()).into();
        let [memberships, mounts]: [String; 2] = ["cgroup", "mountinfo"].map(read);
        Self::described_by(&memberships, &mounts)
    }

    fn described_by(memberships: &str, mounts: &str) -> Self {
        let [memory, cpu, cpu_accounting] =
            ["memory", "cpu", "cpuacct"].map(|name| Controller::find(name, memberships, mounts));
        Self { memory, cpu, cpu_accounting }
    }

    /// In bytes. Version 1 writes "none" as a huge number.
    pub(super) fn memory_limit(&self) -> Option<u64> {
        let limit_of = |group: &Path| number(group, "memory.max").or_else(|| number(group, "memory.limit_in_bytes"));
        self.memory.as_ref()?.tightest(limit_of).map(|(bytes, _)| bytes as u64)
    }

    /// The bytes that the process's own group uses, other than for caches.
    pub(super) fn memory_in_use(&self) -> Option<u64> {
        // A group for which the controller is not enabled is counted in the one above.
        let in_use =
            |group| statistic(group, "memory.stat", "anon").or_else(|| statistic(group, "memory.stat", "total_rss"));
        self.memory.as_ref()?.groups.iter().map(PathBuf::as_path).find_map(in_use).map(|bytes| bytes as u64)
    }

    /// In cores.
    pub(super) fn cpu_quota(&self) -> Option<f64> {
        let quota_of = |group: &Path| match fs::read_to_string(group.join("cpu.max")) {
            Ok(limit) => {
                let (quota, period) = limit.trim().split_once(' ')?;
                Some(quota.parse::<f64>().ok()? / period.parse::<f64>().ok()?)
            }
            Err(_) => Some(
                number(group, "cpu.cfs_quota_us").filter(|quota| *quota > 0.0)? / number(group, "cpu.cfs_period_us")?,
            ),
        };
        self.cpu.as_ref()?.tightest(quota_of).map(|(cores, _)| cores)
    }

    /// All that the process's own group has used.
    pub(super) fn cpu_seconds(&self) -> Option<f64> {
        let group = self.cpu_accounting.as_ref()?.groups.first()?;
        let nanoseconds = number(group, "cpuacct.usage");
        nanoseconds.map(|used| used / 1e9).or_else(|| Some(statistic(group, "cpu.stat", "usage_usec")? / 1e6))
    }
}

fn number(group: &Path, file: &str) -> Option<f64> {
    fs::read_to_string(group.join(file)).ok()?.trim().parse().ok()
}

fn statistic(group: &Path, file: &str, name: &str) -> Option<f64> {
    let statistics = fs::read_to_string(group.join(file)).ok()?;
    statistics.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '))?.parse().ok()
}

/// systemd's names have backslashes, which mountinfo writes in octal, as it does spaces.
fn unescaped(path: &str) -> String {
    path.replace("\\040", " ").replace("\\134", "\\")
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    /// The memory limit and use, and the cpu quota and seconds. `@` in `mounts` is the directory that has `files`.
    fn readings(
        memberships: &str,
        mounts: &str,
        files: &[(&str, &str)],
    ) -> (Option<u64>, Option<u64>, Option<f64>, Option<f64>) {
        let directory = TempDir::new().unwrap();
        for (name, text) in files {
            let path = directory.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        let cgroup = Cgroup::described_by(memberships, &mounts.replace('@', directory.path().to_str().unwrap()));
        (cgroup.memory_limit(), cgroup.memory_in_use(), cgroup.cpu_quota(), cgroup.cpu_seconds())
    }

    #[test]
    fn version_2_has_its_own_use_and_the_tightest_limit_above_it() {
        let files = [
            ("cpu.stat", "usage_usec 900000000"),
            ("memory.stat", "anon 9000"),
            ("a.slice/memory.max", "4096"),
            ("a.slice/cpu.max", "400000 100000"),
            ("a.slice/w.service/memory.max", "max"),
            ("a.slice/w.service/cpu.max", "150000 100000"),
            ("a.slice/w.service/memory.stat", "anon_thp 1\nanon 100\nfile 3000"),
            ("a.slice/w.service/cpu.stat", "usage_usec 2000000\nuser_usec 1"),
        ];
        let mounts = "1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:9 / @ rw shared:4 - cgroup2 cgroup2 rw";
        assert_eq!(readings("0::/a.slice/w.service", mounts, &files), (Some(4096), Some(100), Some(1.5), Some(2.0)));
        assert_eq!(readings("0::/", mounts, &files), (None, Some(9000), None, Some(900.0)));
        assert_eq!(readings("0::/../outside", mounts, &files), (None, None, None, None));
    }

    #[test]
    fn version_1_comes_first_and_may_be_mounted_in_part() {
        let files = [
            ("unified/cpu.stat", "usage_usec 900000000"),
            ("memory/memory.limit_in_bytes", "4096"),
            ("memory/w/memory.limit_in_bytes", "9223372036854771712"),
            ("memory/w/memory.stat", "rss 1\ntotal_rss 100"),
            ("cpu/cpu.cfs_quota_us", "-1"),
            ("cpu/cpu.cfs_period_us", "100000"),
            ("cpu/cpuacct.usage", "900000000000"),
            ("cpu/w/cpu.cfs_quota_us", "50000"),
            ("cpu/w/cpu.cfs_period_us", "100000"),
            ("cpu/w/cpuacct.usage", "2000000000"),
        ];
        let mounts = "1 0 0:1 /pod\\134x2d1 @/memory rw - cgroup cgroup rw,memory\n\
                      2 0 0:2 / @/cpu rw - cgroup cgroup rw,cpu,cpuacct\n\
                      3 0 0:3 / @/cpuset rw - cgroup cgroup rw,cpuset\n\
                      4 0 0:4 / @/unified rw - cgroup2 cgroup2 rw";
        let memberships = "3:cpuset:/\n2:memory:/pod\\x2d1/w\n1:cpu,cpuacct:/w\n0::/";
        assert_eq!(readings(memberships, mounts, &files), (Some(4096), Some(100), Some(0.5), Some(2.0)));
    }
}
