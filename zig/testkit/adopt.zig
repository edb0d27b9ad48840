//! Copies the C kit's history into Zig's types.

const std = @import("std");
const c = @import("c.zig");
const History = @import("History.zig");
const Allocator = std.mem.Allocator;

pub fn adopt(allocator: Allocator, raw: *const c.History) Allocator.Error!History {
    var owner: std.heap.ArenaAllocator = .init(allocator);
    errdefer owner.deinit();
    const arena = owner.allocator();

    var waiting_for: std.ArrayList([]const u8) = .empty;
    var names = std.mem.tokenizeScalar(u8, try text(arena, raw.waiting_for), '\n');
    while (names.next()) |name| try waiting_for.append(arena, name);

    const positions = try arena.alloc(History.Position, raw.position_count);
    for (positions, raw.positions) |*to, from| to.* = try position(arena, from);

    const events = try arena.alloc(History.Event, raw.event_count);
    for (events, raw.events) |*to, from| to.* = .{
        .name = try text(arena, from.name),
        .payload = try bytes(arena, from.payload),
        .received_at = from.received_at,
        .taken_by = std.math.cast(usize, from.taken_by),
    };

    var history: History = .{
        .state = switch (raw.state) {
            inline else => |tag| @field(@FieldType(History, "state"), @tagName(tag)),
        },
        .input = try bytes(arena, raw.input),
        .output = if (raw.state == .completed) try bytes(arena, raw.output) else null,
        .failure = if (raw.state == .failed)
            try text(arena, raw.@"error")
        else
            try textIfAny(arena, raw.@"error"),
        .created_at = raw.created_at,
        .updated_at = raw.updated_at,
        .wake_at = time(raw.wake_at),
        .waiting_for = waiting_for.items,
        .parent = try textIfAny(arena, raw.parent),
        .positions = positions,
        .events = events,
        .arena = undefined,
    };
    history.arena = owner; // Copied only now, so that it knows of every allocation above.
    return history;
}

fn position(arena: Allocator, raw: c.Position) Allocator.Error!History.Position {
    const failures = try arena.alloc(History.Failure, raw.failure_count);
    for (failures, raw.failures) |*to, from| to.* = .{
        .attempt = from.attempt,
        .started_at = from.started_at,
        .ended_at = time(from.ended_at),
        .message = try text(arena, from.@"error"),
    };
    const result = try bytes(arena, raw.result);
    return .{
        .kind = try text(arena, raw.kind),
        .name = try text(arena, raw.name),
        .state = try text(arena, raw.state),
        .reached_at = raw.reached_at,
        .ended_at = time(raw.ended_at),
        .wake_at = time(raw.wake_at),
        .attempts = raw.attempts,
        .result = if (!raw.has_result)
            null
        else if (raw.is_json) .{ .json = result } else .{ .bytes = result },
        .failure = try textIfAny(arena, raw.@"error"),
        .failures = failures,
        .child = try textIfAny(arena, raw.child),
    };
}

fn bytes(arena: Allocator, raw: c.Bytes) Allocator.Error![]const u8 {
    return arena.dupe(u8, raw.ptr[0..raw.len]);
}

fn text(arena: Allocator, raw: c.String) Allocator.Error![]const u8 {
    return arena.dupe(u8, std.mem.span(raw));
}

fn textIfAny(arena: Allocator, raw: c.String) Allocator.Error!?[]const u8 {
    return if (raw[0] == 0) null else try text(arena, raw);
}

fn time(ms: u64) ?u64 {
    return if (ms == 0) null else ms;
}
