//! The module `wasmkeep_test`: a fake runner's clock, stubs, mocks and histories.
//!
//! Run the tests with `wkflow-runner exec -- zig build test`, which gives them a runner.

pub const Runner = @import("Runner.zig");
pub const History = @import("History.zig");
