//! Handing a world's data to its server, and deleting it.

use std::io;

use fleetyard_api::{GameServer, Key};
use fleetyard_runtime::RuntimeError;

use super::HostRuntime;
use crate::{WorldData, WorldLock, spec::has_image};

impl HostRuntime {
    pub(super) fn data_of(&self, server: &GameServer) -> Option<WorldData> {
        WorldData::of(&self.0.settings.data_dir, &server.world()?)
    }

    /// Returns the lock of the server's world, if it has one, with the folder ready for its game.
    pub(super) fn open_world(
        &self,
        server: &GameServer,
    ) -> Result<Option<WorldLock>, RuntimeError> {
        let Some(data) = self.data_of(server) else {
            return Ok(None);
        };
        let lock = self.lock_world(&data)?;
        let is_for_containers = server
            .spec
            .game_container()
            .is_some_and(|(_, game)| has_image(game));
        data.prepare(&lock, self.0.settings.game_user, is_for_containers)
            .map_err(|error| unusable(&data, &error))?;
        Ok(Some(lock))
    }

    pub(super) fn delete_world(&self, world: &Key) -> Result<(), RuntimeError> {
        WorldData::of(&self.0.settings.data_dir, world).map_or(Ok(()), |data| {
            data.delete(self.lock_world(&data)?)
                .map_err(|error| unusable(&data, &error))
        })
    }

    fn lock_world(&self, data: &WorldData) -> Result<WorldLock, RuntimeError> {
        let rival = {
            let servers = self.0.servers.lock();
            let mut rivals = servers
                .iter()
                .filter(|(_, it)| it.is_alive && it.world.as_ref() == Some(data.world()));
            rivals.next().map(|(key, _)| key.name.clone())
        };
        if let Some(rival) = rival {
            return Err(RuntimeError::Preparing(format!(
                "the GameServer {rival} still has its data; wait for that to end, or delete it"
            )));
        }
        data.try_lock_file().map_err(|error| unusable(data, &error))?.ok_or_else(|| {
            RuntimeError::Preparing(format!(
                "an export, an import, a backup or a process of its last game has its data; `fuser` on the data directory's {}.lock shows which",
                data.path_in_data_dir().display()
            ))
        })
    }
}

fn unusable(data: &WorldData, error: &io::Error) -> RuntimeError {
    let path = data.path_in_data_dir();
    RuntimeError::Passing(format!(
        "cannot use {} in the data directory: {error}",
        path.display()
    ))
}
