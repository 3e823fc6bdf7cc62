//! The files by which a program under bubblewrap looks up its host, its user and its group.
//!
//! They are made for the sandbox, since the machine's own name other hosts and people, and often lack this user.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::LazyLock;

use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::unistd::{Group, User, getegid, geteuid, gethostname};

static FILES: LazyLock<[(&str, String); 4]> = LazyLock::new(|| {
    let uid = geteuid();
    let gid = getegid();
    let host = host_name();
    let user = User::from_uid(uid).ok().flatten().map_or("user".to_owned(), |user| user.name);
    let group = Group::from_gid(gid).ok().flatten().map_or("user".to_owned(), |group| group.name);
    [
        ("/etc/hosts", format!("127.0.0.1 localhost\n127.0.0.1 {host}\n::1 localhost\n")),
        ("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n".to_owned()),
        ("/etc/passwd", format!("{user}:x:{uid}:{gid}::/tmp:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n")),
        ("/etc/group", format!("{group}:x:{gid}:\nnogroup:x:65534:\n")),
    ]
});

/// Each file's path, and a descriptor from which bubblewrap can copy it. `hosts` are further lines of that file.
pub fn open(hosts: &str) -> io::Result<Vec<(&'static str, File)>> {
    let open = |(path, text): &(&'static str, String)| {
        let mut file = File::from(memfd_create(c"names", MFdFlags::MFD_CLOEXEC)?);
        file.write_all(if *path == "/etc/hosts" { hosts.as_bytes() } else { &[] })?;
        file.write_all(text.as_bytes())?;
        file.rewind().map(|()| (*path, file))
    };
    FILES.iter().map(open).collect()
}

pub fn host_name() -> String {
    gethostname().unwrap_or_default().to_string_lossy().into_owned()
}
