//! The tables, which are the same in both databases.
//!
//! A step that has been released never changes. A database that has a step which this program lacks is refused.

use sqlx::{
    AnyConnection, SqlStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
};

const STEPS: [(&str, &str); 1] = [(
    "matches, events and deliveries",
    include_str!("schema/1.sql"),
)];

pub async fn migrate(connection: &mut AnyConnection) -> Result<(), MigrateError> {
    let steps = STEPS
        .into_iter()
        .zip(1..)
        .map(|((description, sql), version)| {
            Migration::new(
                version,
                description.into(),
                MigrationType::Simple,
                SqlStr::from_static(sql),
                false,
            )
        });
    let mut migrator = Migrator::with_migrations(steps.collect());
    // The database may be one that the user's own programs migrate too.
    migrator.dangerous_set_table_name("fleetyard_migrations");
    migrator.run_direct(None, connection, false).await
}
