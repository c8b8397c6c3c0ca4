//! Runs an autoscaler's WebAssembly plug-in, through Extism's interface and just enough of WASI.
//!
//! A plug-in sees its input, its configuration, the time and randomness: no file and no network.

use std::collections::BTreeMap;

use fleetyard_api::{Clock, Random, StringMap};
use wasmi::{
    Caller, Config, Engine, Error, Extern, Instance, Linker, Module, Store, StoreLimits,
    StoreLimitsBuilder, Val, ValType,
};

/// Roughly the instructions that one call may take: a few seconds' worth.
const FUEL: u64 = if cfg!(test) { 1_000_000 } else { 500_000_000 };
const MAX_MEMORY_BYTES: usize = 128 << 20;
/// What may pass between the plug-in and us in one call, and what it may keep in variables.
const MAX_SHARED_BYTES: usize = 8 << 20;

const EXTISM: &str = "extism:host/env";
const WASI: &str = "wasi_snapshot_preview1";
const BAD_DESCRIPTOR: u64 = 8;
const NOT_SUPPORTED: u64 = 52;

/// Keeps its memory from one call to the next.
pub struct Plugin {
    store: Store<Host>,
    instance: Instance,
}

struct Host {
    limits: StoreLimits,
    clock: Clock,
    random: Random,
    config: StringMap,
    variables: BTreeMap<Vec<u8>, Vec<u8>>,
    exchange: Exchange,
}

/// The memory through which one call's values pass. Offset 0 means none.
#[derive(Default)]
struct Exchange {
    bytes: Vec<u8>,
    lengths: BTreeMap<u64, u64>,
    input: u64,
    output: (u64, u64),
    error: u64,
}

impl Plugin {
    pub fn load(
        code: &[u8],
        config: StringMap,
        clock: Clock,
        random: Random,
    ) -> Result<Self, Error> {
        let engine = Engine::new(Config::default().consume_fuel(true));
        let (module, mut linker) = (Module::new(&engine, code)?, Linker::new(&engine));
        linker.allow_shadowing(true);
        for import in module.imports() {
            let Some(signature) = import
                .ty()
                .func()
                .filter(|_| [EXTISM, WASI].contains(&import.module()))
            else {
                continue;
            };
            let (is_wasi, name, is_wide) = (
                import.module() == WASI,
                import.name().to_owned(),
                signature.results() == [ValType::I64],
            );
            linker.func_new(
                import.module(),
                import.name(),
                signature.clone(),
                move |mut caller, given, results| {
                    let number = |value: &Val| {
                        value
                            .i64()
                            .map(i64::cast_unsigned)
                            .or(value.i32().map(|narrow| narrow.cast_unsigned().into()))
                    };
                    let arguments: Vec<u64> = given.iter().filter_map(number).collect();
                    let result = if is_wasi {
                        wasi(&mut caller, &name, &arguments)
                    } else {
                        caller.data_mut().extism(&name, &arguments)
                    }?;
                    if matches!(results, [Val::I32(_) | Val::I64(_)]) {
                        results[0] = if is_wide {
                            Val::I64(result.cast_signed())
                        } else {
                            Val::I32(result as i32)
                        };
                    }
                    // Work done here must cost fuel too.
                    caller.set_fuel(caller.get_fuel()?.saturating_sub(50))
                },
            )?;
        }

        let limits = StoreLimitsBuilder::new()
            .memory_size(MAX_MEMORY_BYTES)
            .memories(1)
            .tables(4)
            .table_elements(1 << 20)
            .build();
        let mut store = Store::new(
            &engine,
            Host {
                limits,
                clock,
                random,
                config,
                variables: BTreeMap::new(),
                exchange: Exchange::default(),
            },
        );
        store.limiter(|host| &mut host.limits);
        store.set_fuel(FUEL)?;
        let instance = linker.instantiate_and_start(&mut store, &module)?;
        if let Ok(initialize) = instance.get_typed_func::<(), ()>(&store, "_initialize") {
            initialize.call(&mut store, ())?;
        }
        Ok(Self { store, instance })
    }

    pub fn call(&mut self, function: &str, input: &[u8]) -> Result<Vec<u8>, Error> {
        let exchange = &mut self.store.data_mut().exchange;
        *exchange = Exchange::default();
        exchange.input = exchange.put(input)?;
        self.store.set_fuel(FUEL)?;
        let code = self
            .instance
            .get_typed_func::<(), i32>(&self.store, function)?
            .call(&mut self.store, ())?;

        let exchange = &mut self.store.data_mut().exchange;
        if code != 0 || exchange.error != 0 {
            return Err(Error::new(format!(
                "it returned {code}: {:.300}",
                String::from_utf8_lossy(&exchange.block(exchange.error)?)
            )));
        }
        Ok(exchange
            .range(exchange.output.0, exchange.output.1)?
            .to_vec())
    }
}

impl Host {
    fn extism(&mut self, name: &str, arguments: &[u64]) -> Result<u64, Error> {
        let exchange = &mut self.exchange;
        match (name, arguments) {
            ("alloc", &[length]) => return exchange.allocate(length),
            ("length" | "length_unsafe", &[offset]) => return Ok(exchange.length(offset)),
            ("load_u8", &[offset]) => return exchange.load(offset, 1),
            ("load_u64", &[offset]) => return exchange.load(offset, 8),
            ("input_offset", []) => return Ok(exchange.input),
            ("input_length", []) => return Ok(exchange.length(exchange.input)),
            ("input_load_u8", &[index]) => {
                return exchange.load(exchange.input.saturating_add(index), 1);
            }
            ("input_load_u64", &[index]) => {
                return exchange.load(exchange.input.saturating_add(index), 8);
            }
            ("config_get", &[key]) => {
                let value = self
                    .config
                    .get(&*String::from_utf8_lossy(&exchange.block(key)?));
                return value.map_or(Ok(0), |value| exchange.put(value.as_bytes()));
            }
            ("var_get", &[key]) => {
                return self
                    .variables
                    .get(&exchange.block(key)?)
                    .map_or(Ok(0), |value| exchange.put(value));
            }
            // Above every level, so the plug-in need not format its messages.
            ("get_log_level", []) => return Ok(i32::MAX as u64),

            ("store_u8", &[offset, value]) => exchange.range(offset, 1)?.fill(value as u8),
            ("store_u64", &[offset, value]) => exchange
                .range(offset, 8)?
                .copy_from_slice(&value.to_le_bytes()),
            ("output_set", &[offset, length]) => exchange.output = (offset, length),
            ("error_set", &[offset]) => exchange.error = offset,
            ("var_set", &[key, 0]) => drop(self.variables.remove(&exchange.block(key)?)),
            ("var_set", &[key, value]) => {
                self.variables
                    .insert(exchange.block(key)?, exchange.block(value)?);
                if self.variables.len() > 1000
                    || self
                        .variables
                        .iter()
                        .map(|(key, value)| key.len() + value.len())
                        .sum::<usize>()
                        > MAX_SHARED_BYTES
                {
                    return Err(Error::new("its variables are too large"));
                }
            }
            ("free" | "log_trace" | "log_debug" | "log_info" | "log_warn" | "log_error", _) => {}
            _ => {
                return Err(Error::new(format!(
                    "it called {name:?}, which is not available"
                )));
            }
        }
        Ok(0)
    }
}

impl Exchange {
    fn allocate(&mut self, length: u64) -> Result<u64, Error> {
        // The gap keeps offsets distinct and above 0, and bounds the number of blocks.
        let offset = self.bytes.len() as u64 + 16;
        let end = usize::try_from(offset.saturating_add(length))
            .ok()
            .filter(|end| *end <= MAX_SHARED_BYTES);
        self.bytes.resize(
            end.ok_or_else(|| Error::new("it asked for too much shared memory"))?,
            0,
        );
        self.lengths.insert(offset, length);
        Ok(offset)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<u64, Error> {
        let offset = self.allocate(bytes.len() as u64)?;
        self.range(offset, bytes.len() as u64)?
            .copy_from_slice(bytes);
        Ok(offset)
    }

    fn length(&self, offset: u64) -> u64 {
        self.lengths.get(&offset).copied().unwrap_or(0)
    }

    fn block(&mut self, offset: u64) -> Result<Vec<u8>, Error> {
        Ok(self.range(offset, self.length(offset))?.to_vec())
    }

    fn load(&mut self, offset: u64, width: u64) -> Result<u64, Error> {
        Ok(self
            .range(offset, width)?
            .iter()
            .rev()
            .fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn range(&mut self, offset: u64, length: u64) -> Result<&mut [u8], Error> {
        within(&mut self.bytes, offset, length)
    }
}

/// Returns the call's error number.
fn wasi(caller: &mut Caller<'_, Host>, name: &str, arguments: &[u64]) -> Result<u64, Error> {
    let memory = caller
        .get_export("memory")
        .and_then(Extern::into_memory)
        .ok_or_else(|| Error::new("it exports no memory"))?;
    let (memory, host) = memory.data_and_store_mut(caller);
    match (name, arguments) {
        ("args_sizes_get" | "environ_sizes_get", &[count, size]) => {
            within(memory, count, 4)?.fill(0);
            within(memory, size, 4)?.fill(0);
        }
        ("clock_time_get", &[_, _, time]) => within(memory, time, 8)?
            .copy_from_slice(&(host.clock.now().as_nanosecond() as u64).to_le_bytes()),
        ("random_get", &[buffer, length @ ..=4096]) => {
            host.random.rng().fill(within(memory, buffer, length)?)
        }
        // What it prints is dropped, but it must be told that all of it was written.
        ("fd_write", &[1 | 2, vectors, count @ ..=1024, written]) => {
            let (vectors, _) = within(memory, vectors, count * 8)?.as_chunks::<8>();
            let total = vectors.iter().fold(0_u32, |total, vector| {
                total.wrapping_add((u64::from_le_bytes(*vector) >> 32) as u32)
            });
            within(memory, written, 4)?.copy_from_slice(&total.to_le_bytes());
        }
        ("poll_oneoff", &[_, _, _, events]) => within(memory, events, 4)?.fill(0),
        ("args_get" | "environ_get" | "sched_yield", _) => {}
        ("proc_exit", &[code]) => return Err(Error::new(format!("it exited with code {code}"))),
        _ if name.starts_with("fd_") => return Ok(BAD_DESCRIPTOR),
        _ => return Ok(NOT_SUPPORTED),
    }
    Ok(0)
}

fn within(memory: &mut [u8], offset: u64, length: u64) -> Result<&mut [u8], Error> {
    let bounds = usize::try_from(offset)
        .ok()
        .zip(usize::try_from(offset.saturating_add(length)).ok());
    bounds
        .and_then(|(start, end)| memory.get_mut(start..end))
        .ok_or_else(|| Error::new("it reached outside its memory"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endless_loop_runs_out_of_fuel() {
        let code = wat::parse_str(
            r#"(module (func (export "scale") (result i32) (loop (br 0)) (i32.const 0)))"#,
        )
        .unwrap();
        let error = Plugin::load(&code, StringMap::new(), Clock::system(), Random::system())
            .unwrap()
            .call("scale", b"{}")
            .unwrap_err();
        assert_eq!(error.as_trap_code(), Some(wasmi::TrapCode::OutOfFuel));
    }
}
