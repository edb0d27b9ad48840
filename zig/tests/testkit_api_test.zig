//! Pins the kit's public API. A break must be made here too, on purpose.

const std = @import("std");
const kit = @import("wasmkeep_test");
const State = @import("wasmkeep").workflow.State;
const pins = @import("pins.zig");
const History = kit.History;
const Runner = kit.Runner;
const Error = Runner.Error;
const Bytes = []const u8;

test "declarations" {
    try pins.expectDeclarations(kit, .{ .Runner = type, .History = type });
    try pins.expectDeclarations(Runner, .{
        .Error = type,
        .Operation = type,
        .init = fn (std.mem.Allocator) Runner,
        .now = fn (Runner) Error!u64,
        .advance = fn (Runner, u64) Error!void,
        .advanceToNext = fn (Runner) Error!bool,
        .stub = fn (Runner, Bytes, anytype) Error!void,
        .mockStep = fn (Runner, Bytes, Bytes, Bytes) Error!void,
        .mockStepJson = fn (Runner, Bytes, Bytes, anytype) Error!void,
        .failStep = fn (Runner, Bytes, Bytes, Bytes, u32) Error!void,
        .loseReply = fn (Runner, Bytes, Runner.Operation, u32) Error!void,
        .history = fn (Runner, Bytes, Bytes) Error!History,
        .control = fn (Runner, Bytes, Bytes, Bytes) Error![]u8,
    });
    try pins.expectDeclarations(History, .{
        .Position = type,
        .Result = type,
        .Failure = type,
        .Event = type,
        .deinit = fn (History) void,
    });
    try std.testing.expect(Error == error{ RunnerFailed, OutOfMemory });
    try pins.expectNames(
        std.meta.fieldNames(Runner.Operation),
        enum { start, status, event, cancel },
    );
}

test "fields" {
    try pins.expectFields(Runner, .{
        .allocator = std.mem.Allocator,
        .url = ?[:0]const u8,
        .token = ?[:0]const u8,
    });
    try pins.expectFields(History, .{
        .state = State,
        .input = Bytes,
        .output = ?Bytes,
        .failure = ?Bytes,
        .created_at = u64,
        .updated_at = u64,
        .wake_at = ?u64,
        .waiting_for = []const Bytes,
        .parent = ?Bytes,
        .positions = []const History.Position,
        .events = []const History.Event,
        .arena = std.heap.ArenaAllocator,
    });
    try pins.expectFields(History.Position, .{
        .kind = Bytes,
        .name = Bytes,
        .state = Bytes,
        .reached_at = u64,
        .ended_at = ?u64,
        .wake_at = ?u64,
        .attempts = u64,
        .result = ?History.Result,
        .failure = ?Bytes,
        .failures = []const History.Failure,
        .child = ?Bytes,
    });
    try pins.expectFields(History.Result, .{ .bytes = Bytes, .json = Bytes });
    try pins.expectFields(History.Failure, .{
        .attempt = u64,
        .started_at = u64,
        .ended_at = ?u64,
        .message = Bytes,
    });
    try pins.expectFields(History.Event, .{
        .name = Bytes,
        .payload = Bytes,
        .received_at = u64,
        .taken_by = ?usize,
    });
}
