;; An autoscaler plug-in. `scale` answers with the configuration's "answer"; `hoard` outgrows its memory.
(module
  (import "extism:host/env" "alloc" (func $alloc (param i64) (result i64)))
  (import "extism:host/env" "length" (func $length (param i64) (result i64)))
  (import "extism:host/env" "store_u8" (func $store (param i64 i32)))
  (import "extism:host/env" "config_get" (func $config (param i64) (result i64)))
  (import "extism:host/env" "output_set" (func $output (param i64 i64)))
  (memory (export "memory") 1)
  (data (i32.const 0) "answer")

  (func (export "scale") (result i32) (local $key i64) (local $index i32) (local $value i64)
    (local.set $key (call $alloc (i64.const 6)))
    (loop $copy
      (call $store (i64.add (local.get $key) (i64.extend_i32_u (local.get $index))) (i32.load8_u (local.get $index)))
      (br_if $copy (i32.lt_u (local.tee $index (i32.add (local.get $index) (i32.const 1))) (i32.const 6))))
    (local.set $value (call $config (local.get $key)))
    (call $output (local.get $value) (call $length (local.get $value)))
    (i32.const 0))

  (func (export "hoard") (result i32)
    (memory.grow (i32.const 60000))))
