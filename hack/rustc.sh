#!/usr/bin/env bash
# Cargo calls the compiler through this. With optimisation on, Rust 1.95 and 1.96 pass one value to
# two calls of a closure that takes it, which frees memory twice in safe code
# (https://github.com/rust-lang/rust/issues/155241). The pass at fault has only an unstable switch.
# tests/compiler.rs shows whether a newer compiler still needs it.
for argument; do
  if [[ $argument == opt-level=[123sz] ]]; then
    RUSTC_BOOTSTRAP=1 exec "$@" -Zmir-enable-passes=-GVN
  fi
done
exec "$@"
