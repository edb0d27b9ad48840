//! The operations. Those that take no allocator or options have the forms of WasmKeep's SDK.

const std = @import("std");
const c = @import("c.zig");
const errors = @import("errors.zig");
const adopt = @import("wire.zig").adopt;
const Allocator = std.mem.Allocator;
const Diagnostics = errors.Diagnostics;
const Error = errors.Error;
const Status = @import("wire.zig").Status;
const Transport = @import("call.zig").Transport;

/// For the forms that take none. In a test, a status that is never freed is then reported.
const default_allocator =
    if (@import("builtin").is_test) std.testing.allocator else std.heap.c_allocator;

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

    /// `error.OutOfMemory` comes after the operation has had its effect.
    pub const AllocError = Error || Allocator.Error;

    pub const ResultError = AllocError || error{ WorkflowFailed, WorkflowCancelled, WaitTimeout };

    pub const Options = struct { diagnostics: ?*Diagnostics = null };

    pub const EventOptions = struct {
        /// 1 to 512 bytes. An instance records each key once, so an event that has one is retried
        /// as a status is, and is safe to send again after any error.
        key: ?[]const u8 = null,
        diagnostics: ?*Diagnostics = null,
    };

    pub const WaitOptions = struct {
        /// Also stop once the instance waits for this event.
        event: ?[]const u8 = null,
        /// Null: no limit. 0: one ordinary status call.
        timeout_ms: ?u64 = 60_000,
        diagnostics: ?*Diagnostics = null,
    };

    pub const WaitResult = struct {
        /// The last status seen, which the caller must `deinit`.
        status: Status,
        /// False when the time ran out first.
        reached: bool,
    };

    pub const ResultOptions = struct {
        /// As for `wait`.
        timeout_ms: ?u64 = 60_000,
        diagnostics: ?*Diagnostics = null,
        /// With `WorkflowFailed`, `WorkflowCancelled` and `WaitTimeout`, gets the last status
        /// seen, which the caller must `deinit`.
        last_status: ?*Status = null,
    };

    /// A client with the default transport and timeout.
    pub fn init(class_name: []const u8) Client {
        return .{ .class_name = class_name };
    }

    /// Starts an instance. If one with this id is kept, changes nothing and gives its status.
    pub fn start(client: Client, id: []const u8, input: []const u8) Error!Status {
        return client.startAlloc(default_allocator, id, input, .{}) catch |err| narrow(err, null);
    }

    pub fn startAlloc(
        client: Client,
        gpa: Allocator,
        id: []const u8,
        input: []const u8,
        options: Options,
    ) AllocError!Status {
        var raw: c.Status = undefined;
        try client.perform("start", id, .{ c.Bytes.of(input), &raw }, options.diagnostics);
        return adopt(gpa, &raw);
    }

    pub fn status(client: Client, id: []const u8) Error!Status {
        return client.statusAlloc(default_allocator, id, .{}) catch |err| narrow(err, null);
    }

    pub fn statusAlloc(
        client: Client,
        gpa: Allocator,
        id: []const u8,
        options: Options,
    ) AllocError!Status {
        var raw: c.Status = undefined;
        try client.perform("get_status", id, .{&raw}, options.diagnostics);
        return adopt(gpa, &raw);
    }

    /// Records an event for the instance, which need not be waiting for it yet. Sends at most once.
    pub fn sendEvent(
        client: Client,
        id: []const u8,
        name: []const u8,
        payload: []const u8,
    ) Error!void {
        return client.sendEventWith(id, name, payload, .{});
    }

    pub fn sendEventWith(
        client: Client,
        id: []const u8,
        name: []const u8,
        payload: []const u8,
        options: EventOptions,
    ) Error!void {
        const event = .{ c.Bytes.of(name), c.Bytes.of(payload) };
        const diagnostics = options.diagnostics;
        const key = options.key orelse return client.perform("send_event", id, event, diagnostics);
        return client.perform("send_keyed_event", id, event ++ .{c.Bytes.of(key)}, diagnostics);
    }

    /// Cancels the instance unless it has finished, and gives its status.
    pub fn cancel(client: Client, id: []const u8) Error!Status {
        return client.cancelAlloc(default_allocator, id, .{}) catch |err| narrow(err, null);
    }

    pub fn cancelAlloc(
        client: Client,
        gpa: Allocator,
        id: []const u8,
        options: Options,
    ) AllocError!Status {
        var raw: c.Status = undefined;
        try client.perform("cancel", id, .{&raw}, options.diagnostics);
        return adopt(gpa, &raw);
    }

    /// Polls until the instance has finished or waits for `options.event`. At the deadline it
    /// succeeds too, with `reached` false. Outages do not end it early; if it never saw a status,
    /// it fails with the last error.
    pub fn wait(client: Client, id: []const u8, options: WaitOptions) Error!WaitResult {
        return client.waitAlloc(default_allocator, id, options) catch |err|
            narrow(err, options.diagnostics);
    }

    pub fn waitAlloc(
        client: Client,
        gpa: Allocator,
        id: []const u8,
        options: WaitOptions,
    ) AllocError!WaitResult {
        var raw: c.Status = undefined;
        var reached: bool = undefined;
        const event = c.Bytes.of(options.event orelse "");
        const timeout_ms = options.timeout_ms orelse c.forever;
        try client.perform("wait", id, .{ event, timeout_ms, &raw, &reached }, options.diagnostics);
        return .{ .status = try adopt(gpa, &raw), .reached = reached };
    }

    /// Waits for the end, and gives the output of a workflow that completed. The caller frees it.
    pub fn result(
        client: Client,
        gpa: Allocator,
        id: []const u8,
        options: ResultOptions,
    ) ResultError![]u8 {
        var last: c.Status = undefined;
        defer c.function("status_free")(&last);
        const arguments = .{ options.timeout_ms orelse c.forever, null, &last };
        client.perform("result", id, arguments, options.diagnostics) catch |err| {
            if (last.waiting_for == null) return err; // No status was seen.
            const state = last.state;
            if (options.last_status) |wanted| wanted.* = try adopt(gpa, &last);
            return switch (state) {
                .failed => error.WorkflowFailed,
                .cancelled => error.WorkflowCancelled,
                else => error.WaitTimeout,
            };
        };
        return gpa.dupe(u8, last.output.slice());
    }

    /// The workflow's latest progress value, which the caller frees, or null if it has set none.
    pub fn progress(
        client: Client,
        gpa: Allocator,
        id: []const u8,
        options: Options,
    ) AllocError!?[]u8 {
        var raw: c.Value = undefined;
        try client.perform("get_progress", id, .{&raw}, options.diagnostics);
        defer c.function("value_free")(&raw);
        return try gpa.dupe(u8, (raw.ptr orelse return null)[0..raw.len]);
    }

    /// Calls a C operation: each takes the client and the id first, and the error last.
    fn perform(
        client: Client,
        comptime name: []const u8,
        id: []const u8,
        arguments: anytype,
        diagnostics: ?*Diagnostics,
    ) Error!void {
        // A longer class is invalid, and no message has room to show where it was cut.
        var class_name: [@sizeOf(@FieldType(c.Error, "message"))]u8 = undefined;
        const raw: c.Client = .{
            .class_name = c.terminate(&class_name, client.class_name),
            .transport = if (client.transport) |transport| transport.raw else .{},
            // C reads 0 as its default, which would give 30 s to a caller who has no time left.
            .timeout_ms = @max(client.timeout_ms orelse c.forever, 1),
        };
        var failure: c.Error = undefined;
        const all = .{ &raw, c.Bytes.of(id) } ++ arguments ++ .{&failure};
        if (!@call(.auto, c.function(name), all)) return errors.record(&failure, diagnostics);
    }

    fn narrow(err: AllocError, diagnostics: ?*Diagnostics) Error {
        return switch (err) {
            error.OutOfMemory => errors.outOfMemory(false, diagnostics),
            else => |other| other,
        };
    }
};
