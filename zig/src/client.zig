//! The four operations and wait.

const c = @import("c.zig");
const errors = @import("errors.zig");
const adopt = @import("wire.zig").adopt;
const Error = errors.Error;
const Status = @import("wire.zig").Status;
const Transport = @import("call.zig").Transport;

/// A client for one workflow class: a plain value that owns nothing, and can be made at comptime.
/// Any number of threads may use it at once, if its transport allows that. Ours do.
pub const Client = struct {
    /// Borrowed for as long as the client is used, and checked at each operation.
    class_name: []const u8,
    /// Null: the host's call on wasm32. Elsewhere, HTTP with the default options, which all such
    /// clients share, and which reads the environment at its first use.
    transport: ?Transport = null,
    /// For one operation, from connecting through all retries to the last byte. Null: no limit.
    timeout_ms: ?u64 = 30_000,

    pub const WaitOptions = struct {
        /// Also stop once the instance waits for this event.
        event: ?[]const u8 = null,
        /// Null: no limit. 0: one ordinary status call.
        timeout_ms: ?u64 = 60_000,
    };

    pub const WaitResult = struct {
        /// The last status seen, which the caller must `deinit`.
        status: Status,
        /// False when the time ran out first.
        reached: bool,
    };

    /// A client with the default transport and timeout.
    pub fn init(class_name: []const u8) Client {
        return .{ .class_name = class_name };
    }

    /// Starts an instance. If one with this id is kept, changes nothing and gives its status.
    pub fn start(client: Client, id: []const u8, input: []const u8) Error!Status {
        var raw: c.Status = undefined;
        try client.perform("start", .{ c.Bytes.of(id), c.Bytes.of(input), &raw });
        return adopt(raw);
    }

    pub fn status(client: Client, id: []const u8) Error!Status {
        var raw: c.Status = undefined;
        try client.perform("get_status", .{ c.Bytes.of(id), &raw });
        return adopt(raw);
    }

    /// Records an event for the instance, which need not be waiting for it yet. Sends at most once.
    pub fn sendEvent(
        client: Client,
        id: []const u8,
        name: []const u8,
        payload: []const u8,
    ) Error!void {
        const event = .{ c.Bytes.of(id), c.Bytes.of(name), c.Bytes.of(payload) };
        try client.perform("send_event", event);
    }

    /// Cancels the instance unless it has finished, and gives its status.
    pub fn cancel(client: Client, id: []const u8) Error!Status {
        var raw: c.Status = undefined;
        try client.perform("cancel", .{ c.Bytes.of(id), &raw });
        return adopt(raw);
    }

    /// Polls until the instance has finished or waits for `options.event`. At the deadline it
    /// succeeds too, with `reached` false. Outages do not end it early; if it never saw a status,
    /// it fails with the last error.
    pub fn wait(client: Client, id: []const u8, options: WaitOptions) Error!WaitResult {
        var raw: c.Status = undefined;
        var reached: bool = undefined;
        try client.perform("wait", .{
            c.Bytes.of(id),
            c.Bytes.of(options.event orelse ""),
            options.timeout_ms orelse c.forever,
            &raw,
            &reached,
        });
        return .{ .status = adopt(raw), .reached = reached };
    }

    /// Calls a C operation: each takes the client first and the error last.
    fn perform(client: Client, comptime name: []const u8, arguments: anytype) Error!void {
        // A longer class is invalid, and no message has room to show where it was cut.
        var class_name: [@sizeOf(@FieldType(c.Error, "message"))]u8 = undefined;
        const raw: c.Client = .{
            .class_name = c.terminate(&class_name, client.class_name),
            .transport = if (client.transport) |transport| transport.raw else .{},
            // C reads 0 as its default, which would give 30 s to a caller who has no time left.
            .timeout_ms = @max(client.timeout_ms orelse c.forever, 1),
        };
        var failure: c.Error = undefined;
        if (!@call(.auto, c.function(name), .{&raw} ++ arguments ++ .{&failure})) {
            return errors.record(&failure);
        }
    }
};
