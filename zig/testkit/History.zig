//! All that the runner has recorded about one instance. It owns its slices, until `deinit`.
//!
//! Times are milliseconds since the Unix epoch.

const std = @import("std");
const History = @This();

state: @import("wasmkeep").workflow.State,
input: []const u8,
output: ?[]const u8,
/// Why it failed or is held.
failure: ?[]const u8,
created_at: u64,
updated_at: u64,
wake_at: ?u64,
waiting_for: []const []const u8,
/// "class/id", if another workflow started it.
parent: ?[]const u8,
positions: []const Position,
/// In order of arrival.
events: []const Event,
/// Private.
arena: std.heap.ArenaAllocator,

/// A step, a sleep, a wait or the like that the workflow has reached.
pub const Position = struct {
    /// Such as "step", "sleep", "event" or "child".
    kind: []const u8,
    name: []const u8,
    /// Such as "waiting", "done", "timed-out" or "failed".
    state: []const u8,
    reached_at: u64,
    ended_at: ?u64,
    /// Of a sleep, a wait's deadline, or a step's next attempt.
    wake_at: ?u64,
    attempts: u64,
    /// Of a step, or the payload that a wait took.
    result: ?Result,
    /// Of a step's latest attempt.
    failure: ?[]const u8,
    failures: []const Failure,
    /// "class/id" of the workflow that it started.
    child: ?[]const u8,
};

/// The bytes that a step returned or a wait took, or the JSON of the value that a step returned.
pub const Result = union(enum) { bytes: []const u8, json: []const u8 };

/// An attempt at a step that gave no result.
pub const Failure = struct {
    /// From 1.
    attempt: u64,
    started_at: u64,
    ended_at: ?u64,
    message: []const u8,
};

pub const Event = struct {
    name: []const u8,
    payload: []const u8,
    received_at: u64,
    /// The index of the position that took it.
    taken_by: ?usize,
};

/// Frees the slices. Call it once, on the history or on one copy of it.
pub fn deinit(history: History) void {
    history.arena.deinit();
}
