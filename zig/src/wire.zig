//! A view of the status that the C client has read from the wire.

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
    /// Why the workflow failed, in UTF-8.
    failure: ?[]const u8,
    /// How many steps, sleeps and waits are recorded.
    positions: u64,
    /// Private.
    raw: c.Status,

    /// How many event names the instance waits for.
    pub fn waitingCount(status: Status) usize {
        return status.raw.waiting_count;
    }

    /// One of those names, in UTF-8. Asserts that `index` is below `waitingCount()`.
    pub fn waitingFor(status: Status, index: usize) []const u8 {
        return status.raw.waiting_for[0..status.raw.waiting_count][index].slice();
    }

    /// Frees the slices. Call it once, on the status or on one copy of it.
    pub fn deinit(status: Status) void {
        var raw = status.raw;
        c.function("status_free")(&raw);
    }
};

/// Takes over what `raw` owns.
pub fn adopt(raw: c.Status) Status {
    return .{
        .state = switch (raw.state) {
            inline else => |tag| @field(State, @tagName(tag)),
        },
        .wake_at = if (raw.wake_at != 0) raw.wake_at else null,
        .output = if (raw.has_output) raw.output.slice() else null,
        .failure = if (raw.@"error".len != 0) raw.@"error".slice() else null,
        .positions = raw.positions,
        .raw = raw,
    };
}
