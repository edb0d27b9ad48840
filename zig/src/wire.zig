//! A copy of the status that the C client has read from the wire.

const std = @import("std");
const c = @import("c.zig");

pub const State = enum {
    running,
    waiting,
    completed,
    failed,
    cancelled,

    /// Whether the state is completed, failed or cancelled.
    pub fn isFinished(state: State) bool {
        return c.function("state_is_finished")(switch (state) {
            inline else => |tag| @field(c.State, @tagName(tag)),
        });
    }
};

/// Where an instance stands. It owns its slices, until `deinit`.
pub const Status = struct {
    state: State,
    /// When a waiting instance is next due, in milliseconds since the Unix epoch.
    wake_at: ?u64,
    /// What the workflow returned. An empty output differs from none.
    output: ?[]const u8,
    /// Why the workflow failed or is held, in UTF-8.
    failure: ?[]const u8,
    /// How many steps, sleeps and waits are recorded.
    positions: u64,
    /// Private.
    raw: struct { arena: std.heap.ArenaAllocator, names: []const []const u8, is_held: bool },

    /// How many event names the instance waits for.
    pub fn waitingCount(status: Status) usize {
        return status.raw.names.len;
    }

    /// One of those names, in UTF-8. Asserts that `index` is below `waitingCount()`.
    pub fn waitingFor(status: Status, index: usize) []const u8 {
        return status.raw.names[index];
    }

    /// Whether a fault in the workflow's code holds the instance until it is mended.
    pub fn isHeld(status: Status) bool {
        return status.raw.is_held;
    }

    /// Frees the slices. Call it once, on the status or on one copy of it.
    pub fn deinit(status: Status) void {
        status.raw.arena.deinit();
    }
};

/// Copies `raw` into memory from `gpa`, and frees it in any case.
pub fn adopt(gpa: std.mem.Allocator, raw: *c.Status) std.mem.Allocator.Error!Status {
    defer c.function("status_free")(raw);
    var owner: std.heap.ArenaAllocator = .init(gpa);
    errdefer owner.deinit();
    const arena = owner.allocator();

    const names = try arena.alloc([]const u8, raw.waiting_count);
    for (names, raw.waiting_for.?) |*name, from| name.* = try arena.dupe(u8, from.slice());
    const output = try arena.dupe(u8, raw.output.slice());
    const failure = try arena.dupe(u8, raw.@"error".slice());
    return .{
        .state = switch (raw.state) {
            inline else => |tag| @field(State, @tagName(tag)),
        },
        .wake_at = if (raw.wake_at != 0) raw.wake_at else null,
        .output = if (raw.has_output) output else null,
        .failure = if (failure.len != 0) failure else null,
        .positions = raw.positions,
        .raw = .{ .arena = owner, .names = names, .is_held = c.function("status_is_held")(raw) },
    };
}
