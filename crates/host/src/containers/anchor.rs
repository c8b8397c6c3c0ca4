//! The container that holds a server's network, and hands sockets out of it: the SDK's, and then one for each
//! player who comes through a TLS port, and for each query.
//!
//! It is the game's image with this very program mounted into it, so there is no image of ours to fetch.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, Permissions},
    io::{self, IoSlice, IoSliceMut, Read},
    mem::MaybeUninit,
    net::{Ipv4Addr, TcpListener},
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::fs::PermissionsExt,
    },
    path::{Path, PathBuf},
};

use fleetyard_sidecar::{SocketKind, SocketSource};
use futures::future::BoxFuture;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncWriteExt, Interest},
    net::UnixStream,
    signal::unix::{SignalKind, signal},
    sync::Mutex,
};

/// Paths in the container.
const PROGRAM: &str = "/.fleetyard/fleetyard";
const MEETING_PLACE: &str = "/.fleetyard/sidecar";
const VOLUMES: &str = "/.fleetyard/volumes";
pub(super) const SOCKET: &str = "anchor.sock";
/// Room for both of the SDK's sockets.
const SPACE: usize = rustix::cmsg_space!(ScmRights(2));

/// What runs in the container.
pub async fn run(ports: &[u16]) -> io::Result<()> {
    // Only SIGKILL ends it, so that a `pkill fleetyard` ends no match.
    let _shrugged_off = [
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
        signal(SignalKind::hangup())?,
    ];
    // As in Kubernetes, any user may write to an emptyDir.
    for volume in fs::read_dir(VOLUMES).into_iter().flatten() {
        fs::set_permissions(volume?.path(), Permissions::from_mode(0o777))?;
    }
    let listeners = ports
        .iter()
        .map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)));
    let listeners = listeners.collect::<io::Result<Vec<_>>>()?;
    let connect = || std::os::unix::net::UnixStream::connect(Path::new(MEETING_PLACE).join(SOCKET));
    let (sidecar, mut orders) = (connect()?, connect()?);
    send(
        &sidecar,
        &listeners.iter().map(AsFd::as_fd).collect::<Vec<_>>(),
    )?;
    drop(listeners);

    let mut order = [0];
    while orders.read_exact(&mut order).is_ok() {
        let kind = SocketKind::ALL.get(usize::from(order[0]));
        let made = kind.and_then(|kind| kind.make().ok());
        send(&orders, &made.iter().map(AsFd::as_fd).collect::<Vec<_>>()).ok();
    }
    // The first connection stays open, so its end tells the sidecar that the network is gone.
    std::future::pending().await
}

fn send(sidecar: impl AsFd, sockets: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut parcel = SendAncillaryBuffer::new(&mut space);
    parcel.push(SendAncillaryMessage::ScmRights(sockets));
    sendmsg(
        sidecar,
        &[IoSlice::new(&[0])],
        &mut parcel,
        SendFlags::empty(),
    )?;
    Ok(())
}

async fn receive(anchor: &UnixStream) -> io::Result<Vec<OwnedFd>> {
    let read = || {
        let mut space = [MaybeUninit::uninit(); SPACE];
        let mut parcel = RecvAncillaryBuffer::new(&mut space);
        recvmsg(
            anchor,
            &mut [IoSliceMut::new(&mut [0])],
            &mut parcel,
            RecvFlags::CMSG_CLOEXEC,
        )?;
        let sockets = parcel.drain().filter_map(|message| match message {
            RecvAncillaryMessage::ScmRights(sockets) => Some(sockets),
            _ => None,
        });
        Ok(sockets.flatten().collect())
    };
    anchor.async_io(Interest::READABLE, read).await
}

/// Takes the SDK's sockets from the anchor's first connection.
pub(super) async fn receive_listeners(
    anchor: &UnixStream,
) -> io::Result<Vec<tokio::net::TcpListener>> {
    let adopt = |socket: OwnedFd| {
        let listener = TcpListener::from(socket);
        listener
            .set_nonblocking(true)
            .and_then(|()| listener.try_into())
    };
    receive(anchor).await?.into_iter().map(adopt).collect()
}

/// The sidecar's way into the containers' network, which is the anchor's second connection.
pub struct Passage(Mutex<UnixStream>);

impl Passage {
    pub(super) fn new(orders: UnixStream) -> Self {
        Self(orders.into())
    }
}

impl SocketSource for Passage {
    fn socket(&self, kind: SocketKind) -> BoxFuture<'_, io::Result<OwnedFd>> {
        Box::pin(async move {
            let mut orders = self.0.lock().await;
            orders.write_u8(kind as u8).await?;
            // A socket that an earlier caller gave up on may come first.
            loop {
                let socket = receive(&orders).await?.pop();
                let socket = socket.ok_or_else(|| io::Error::other("the anchor gave no socket"))?;
                if kind.is_that_of(&socket)? {
                    return Ok(socket);
                }
            }
        })
    }
}

/// The call that creates the container. It will look for the sidecar's socket in `meeting_place`.
pub(super) fn settings(
    image: &Value,
    volumes: &[Value],
    meeting_place: &Path,
    ports: &[u16],
) -> io::Result<Value> {
    let bind = |source: &Path, target: &str| json!({"Type": "bind", "Source": source.to_string_lossy(), "Target": target, "ReadOnly": true});
    let mut mounts = vec![
        bind(&env::current_exe()?, PROGRAM),
        bind(meeting_place, MEETING_PLACE),
    ];
    for (index, volume) in volumes.iter().enumerate() {
        let target = format!("{VOLUMES}/{index}");
        mounts.push(json!({"Type": "volume", "Source": volume["Name"], "Target": target, "VolumeOptions": {"NoCopy": true}}));
    }

    // A program that is not static runs on this machine's loader and libraries, whatever the image has.
    let libraries = own_libraries()?;
    let inside = |path: &Path| format!("/.fleetyard/host{}", path.display());
    let folders: BTreeSet<_> = libraries
        .iter()
        .filter_map(|library| library.parent())
        .collect();
    mounts.extend(folders.iter().map(|folder| bind(folder, &inside(folder))));
    let search_path = folders
        .iter()
        .map(|folder| inside(folder))
        .collect::<Vec<_>>()
        .join(":");
    let loader = libraries.iter().find(|path| {
        path.file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"ld-"))
    });
    let loader = loader
        .into_iter()
        .flat_map(|loader| [inside(loader), "--library-path".into(), search_path.clone()]);
    let command = loader
        .chain([PROGRAM.into(), "container-anchor".into()])
        .chain(ports.iter().map(u16::to_string));

    Ok(json!({
        "Image": image,
        "Entrypoint": command.collect::<Vec<_>>(),
        "User": "0",
        "StopSignal": "SIGKILL",
        "WorkingDir": "/",
        "Env": ["LD_PRELOAD="],
        "HostConfig": {
            "Mounts": mounts,
            "IpcMode": "shareable",
            "CapDrop": ["ALL"],
            "CapAdd": ["DAC_OVERRIDE", "NET_BIND_SERVICE"],
            "SecurityOpt": ["no-new-privileges", "label=disable"],
        },
    }))
}

fn own_libraries() -> io::Result<BTreeSet<PathBuf>> {
    let maps = fs::read_to_string("/proc/self/maps")?;
    let files = maps
        .lines()
        .filter_map(|line| Some(PathBuf::from(&line[line.find('/')?..])));
    Ok(files
        .filter(|path| {
            path.file_name()
                .is_some_and(|name| name.to_string_lossy().contains(".so"))
        })
        .collect())
}
