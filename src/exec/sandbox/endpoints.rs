//! Letting a command under bubblewrap reach the endpoints of `connect`, and nothing else.
//!
//! The command keeps its own network, which has only a loopback device. For each endpoint the runner listens in that
//! network, and passes each connection on from outside.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{SockaddrLike, SockaddrStorage};

use super::warden::call::checked;
use super::warden::confinement::Confinement;
use super::warden::handle::Warden;
use crate::base::endpoint::Endpoint;
use crate::base::limits::CONNECTIONS;

const PATIENCE: Duration = Duration::from_secs(30);

/// The address under which the command finds `endpoint`. Each name gets one of the loopback's.
fn inner_address(endpoint: &Endpoint, all: &[Endpoint]) -> IpAddr {
    let first = all.iter().position(|other| other.host == endpoint.host).unwrap_or(0);
    match endpoint.address() {
        Some(address) => address,
        None if endpoint.host == "localhost" => Ipv4Addr::LOCALHOST.into(),
        None => Ipv4Addr::new(127, 77, 0, first as u8 + 1).into(),
    }
}

/// The lines of `/etc/hosts` for the endpoints that have names.
pub fn hosts(all: &[Endpoint]) -> String {
    let named = all.iter().filter(|endpoint| endpoint.address().is_none());
    named.map(|endpoint| format!("{} {}\n", inner_address(endpoint, all), endpoint.host)).collect()
}

/// Makes a listening socket in another network. Only a process with one thread can enter its user namespace.
struct Listening {
    user_namespace: RawFd,
    network: RawFd,
    address: SockaddrStorage,
    /// An address that the loopback device has yet to get, with a number that no other such has.
    alias: Option<(Ipv4Addr, u8)>,
}

fn add_alias(socket: RawFd, address: Ipv4Addr, number: u8) -> io::Result<()> {
    let name = [b'l', b'o', b':', b'0' + number / 10, b'0' + number % 10];
    let own = libc::sockaddr_in {
        sin_family: libc::AF_INET as libc::sa_family_t,
        sin_port: 0,
        sin_addr: libc::in_addr { s_addr: u32::from_ne_bytes(address.octets()) },
        sin_zero: [0; 8],
    };
    // SAFETY: zero is valid for the request, whose name then ends in NUL. Its union has room for the address.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..name.len()].copy_from_slice(&name.map(|byte| byte as libc::c_char));
        (&raw mut request.ifr_ifru).cast::<libc::sockaddr_in>().write(own);
        checked(libc::ioctl(socket, libc::SIOCSIFADDR as _, &request)).map(drop)
    }
}

// SAFETY: it makes only system calls.
unsafe impl Confinement for Listening {
    fn prepare(&mut self) -> io::Result<Option<RawFd>> {
        let family = self.address.family().map_or(libc::AF_INET, |family| family as i32);
        let on: libc::c_int = 1;
        // SAFETY: these are system calls on open descriptors, and on values that outlive them.
        unsafe {
            // This fails where the runner is in that namespace already, and then needs none.
            libc::setns(self.user_namespace, libc::CLONE_NEWUSER);
            checked(libc::setns(self.network, libc::CLONE_NEWNET))?;
            let socket = checked(libc::socket(family, libc::SOCK_STREAM | libc::SOCK_NONBLOCK, 0))?;
            if let Some((address, number)) = self.alias {
                add_alias(socket, address, number)?;
            }
            // Bubblewrap may not have raised the loopback device yet.
            checked(libc::setsockopt(
                socket,
                libc::IPPROTO_IP,
                libc::IP_FREEBIND,
                (&raw const on).cast(),
                4,
            ))?;
            checked(libc::bind(socket, self.address.as_ptr(), self.address.len()))?;
            checked(libc::listen(socket, libc::SOMAXCONN))?;
            Ok(Some(socket))
        }
    }
}

/// A listener for each of `all` in the network of the process `pid`.
fn listen(pid: i64, all: &[Endpoint]) -> io::Result<Vec<(TcpListener, Endpoint)>> {
    let network = File::open(format!("/proc/{pid}/ns/net"))?;
    // SAFETY: the request takes no argument, and returns a new descriptor that nothing else owns.
    let user_namespace =
        unsafe { OwnedFd::from_raw_fd(checked(libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS))?) };
    let mut listeners = BTreeMap::new();
    for (number, endpoint) in (0..).zip(all) {
        let address = SocketAddr::new(inner_address(endpoint, all), endpoint.port);
        if listeners.contains_key(&address) {
            continue;
        }
        let is_new = !listeners.keys().any(|other: &SocketAddr| other.ip() == address.ip());
        let alias = match address.ip() {
            IpAddr::V4(own) if is_new && !own.is_loopback() => Some((own, number)),
            _ => None,
        };
        let helper = Warden::start(Listening {
            user_namespace: user_namespace.as_raw_fd(),
            network: network.as_raw_fd(),
            address: address.into(),
            alias,
        })?;
        let socket = helper.listener.as_ref().ok_or(io::ErrorKind::NotFound)?.try_clone()?;
        listeners.insert(address, (TcpListener::from(socket), endpoint.clone()));
    }
    Ok(listeners.into_values().collect())
}

/// Passes connections on until it is dropped.
pub struct Forwarder {
    is_unanswered: Arc<AtomicBool>,
    _lifeline: io::PipeWriter,
}

impl Forwarder {
    pub fn start(pid: i64, all: &[Endpoint]) -> io::Result<Self> {
        let listeners = listen(pid, all)?;
        let (lifeline, held) = io::pipe()?;
        let is_unanswered = Arc::<AtomicBool>::default();
        let noted = Arc::clone(&is_unanswered);
        thread::Builder::new().spawn(move || accept(&listeners, &lifeline, &noted))?;
        Ok(Self { is_unanswered, _lifeline: held })
    }

    /// Whether the command has called an endpoint that did not answer.
    pub fn has_failed(&self) -> bool {
        self.is_unanswered.load(Ordering::SeqCst)
    }
}

fn accept(listeners: &[(TcpListener, Endpoint)], lifeline: &io::PipeReader, is_unanswered: &Arc<AtomicBool>) {
    let mut open: Vec<JoinHandle<()>> = Vec::new();
    let (opened, openings) = std::sync::mpsc::channel::<std::sync::Weak<TcpStream>>();
    let mut outer_ends = Vec::new();
    loop {
        let sockets = listeners.iter().map(|(listener, _)| listener.as_fd()).chain([lifeline.as_fd()]);
        let mut polled: Vec<PollFd> = sockets.map(|socket| PollFd::new(socket, PollFlags::POLLIN)).collect();
        let is_over = match poll(&mut polled, PollTimeout::NONE) {
            Err(error) => error != nix::Error::EINTR,
            Ok(_) => polled.last().is_some_and(|last| last.any() != Some(false)),
        };
        outer_ends.extend(openings.try_iter());
        outer_ends.retain(|outer| outer.strong_count() > 0);
        if is_over {
            // A server that never closes its end would keep a thread for good.
            return outer_ends
                .iter()
                .filter_map(std::sync::Weak::upgrade)
                .for_each(|outer| _ = outer.shutdown(Shutdown::Both));
        }
        for (listener, endpoint) in listeners {
            let Ok((inner, _)) = listener.accept() else { continue };
            open.retain(|thread| !thread.is_finished());
            let endpoint = endpoint.clone();
            let opened = opened.clone();
            let noted = Arc::clone(is_unanswered);
            let forward = move || match reach(&endpoint).map(Arc::new) {
                Ok(outer) if opened.send(Arc::downgrade(&outer)).is_ok() => pass_on(&inner, &outer),
                _ => noted.store(true, Ordering::SeqCst),
            };
            match (open.len() < CONNECTIONS).then(|| thread::Builder::new().spawn(forward)) {
                Some(Ok(thread)) => open.push(thread),
                _ => is_unanswered.store(true, Ordering::SeqCst),
            }
        }
    }
}

fn reach(endpoint: &Endpoint) -> io::Result<TcpStream> {
    let mut addresses = (endpoint.host.as_str(), endpoint.port).to_socket_addrs()?;
    let stream = addresses.find_map(|address| TcpStream::connect_timeout(&address, PATIENCE).ok());
    stream.ok_or(io::ErrorKind::ConnectionRefused.into())
}

fn pass_on(inner: &TcpStream, outer: &TcpStream) {
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        let _ = to.set_nodelay(true);
        let _ =
            to.shutdown(if io::copy(&mut from, &mut to).is_ok() { Shutdown::Write } else { Shutdown::Both });
    };
    thread::scope(|scope| {
        if thread::Builder::new().spawn_scoped(scope, || copy(inner, outer)).is_ok() {
            copy(outer, inner);
        }
    });
}
