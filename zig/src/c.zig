//! What the wrapper uses of wasmkeep_workflow.h, which says who owns each pointer.
//!
//! These are written out because Zig 0.17 has no `@cImport` and translate-c adds minutes to a cold
//! build. tests/header_check.zig holds every one of them against the header.

/// The C code is compiled with this before each symbol, so that a program can also link WasmKeep's
/// own SDK, or the C client, which define the plain names.
pub const symbol_prefix = "wk_zig_";

pub const Bytes = extern struct {
    ptr: ?[*]const u8 = null,
    len: usize = 0,

    pub fn of(bytes: []const u8) Bytes {
        return .{ .ptr = bytes.ptr, .len = bytes.len };
    }

    pub fn slice(bytes: Bytes) []const u8 {
        return (bytes.ptr orelse return "")[0..bytes.len];
    }
};

pub const Value = extern struct { ptr: ?[*]u8, len: usize };

pub const State = enum(c_uint) { running, waiting, completed, failed, cancelled };

pub const Status = extern struct {
    state: State,
    wake_at: u64,
    waiting_for: ?[*]Bytes,
    waiting_count: usize,
    has_output: bool,
    output: Bytes,
    @"error": Bytes,
    positions: u64,
};

pub const ErrorKind = enum(c_uint) { ok, unknown, finished, call, refused };

pub const Error = extern struct {
    kind: ErrorKind = .ok,
    status: u16 = 0,
    message: [512]u8 = @splat(0),
    undelivered: bool = false,
};

pub const Interrupter = extern struct { reserved: c_int };

pub const Request = extern struct {
    address: [*:0]const u8,
    method: [*:0]const u8,
    path: [*:0]const u8,
    body: Bytes,
    timeout_ms: u64,
    repeatable: bool,
    interrupter: ?*const Interrupter = null,
};

pub const Outcome = enum(c_uint) {
    answered,
    call_invalid_address,
    call_reentrant,
    call_too_large,
    call_timeout,
    call_failed,
};

pub const Answer = extern struct {
    outcome: Outcome = .answered,
    status: u16 = 0,
    has_retry_after: bool = false,
    undelivered: bool = false,
    permanent: bool = false,
    body: Bytes = .{},
    release: ?*const fn (owner: ?*anyopaque) callconv(.c) void = null,
    owner: ?*anyopaque = null,
};

pub const Transport = extern struct {
    call: ?*const fn (user: ?*anyopaque, *const Request, *Answer) callconv(.c) void = null,
    user: ?*anyopaque = null,
};

pub const HttpOptions = extern struct {
    url: ?[*:0]const u8,
    token: ?[*:0]const u8,
    ca_file: ?[*:0]const u8,
    attempts: u32,
    reserved: [4]u64 = @splat(0),
};

pub const Client = extern struct {
    class_name: [*:0]const u8,
    transport: Transport,
    timeout_ms: u64,
    interrupter: ?*const Interrupter = null,
    reserved: [3]u64 = @splat(0),
};

pub const forever: u64 = 0xffff_ffff_ffff_ffff;

/// The type of each function, by what follows `wk_workflow_` in its name.
pub const signatures = struct {
    pub const start = fn (
        *const Client,
        id: Bytes,
        input: Bytes,
        *Status,
        *Error,
    ) callconv(.c) bool;
    pub const get_status = fn (*const Client, id: Bytes, *Status, *Error) callconv(.c) bool;
    pub const send_event = fn (
        *const Client,
        id: Bytes,
        name: Bytes,
        payload: Bytes,
        *Error,
    ) callconv(.c) bool;
    pub const send_keyed_event = fn (
        *const Client,
        id: Bytes,
        name: Bytes,
        payload: Bytes,
        key: Bytes,
        *Error,
    ) callconv(.c) bool;
    pub const get_progress = fn (*const Client, id: Bytes, *Value, *Error) callconv(.c) bool;
    pub const cancel = fn (*const Client, id: Bytes, *Status, *Error) callconv(.c) bool;
    pub const wait = fn (
        *const Client,
        id: Bytes,
        event: Bytes,
        timeout_ms: u64,
        *Status,
        reached: *bool,
        *Error,
    ) callconv(.c) bool;
    pub const result = fn (
        *const Client,
        id: Bytes,
        timeout_ms: u64,
        output: ?*Value,
        last: *Status,
        *Error,
    ) callconv(.c) bool;
    pub const value_free = fn (*Value) callconv(.c) void;
    pub const status_is_held = fn (*const Status) callconv(.c) bool;
    pub const status_free = fn (*Status) callconv(.c) void;
    pub const state_is_finished = fn (State) callconv(.c) bool;
    pub const http_open = fn (*const HttpOptions, *Transport, *Error) callconv(.c) bool;
    pub const http_close = fn (*Transport) callconv(.c) void;
};

pub fn function(comptime name: []const u8) *const @field(signatures, name) {
    const symbol = symbol_prefix ++ "wk_workflow_" ++ name;
    return @extern(*const @field(signatures, name), .{ .name = symbol });
}

/// Copies `text` into `buffer` as a C string, cut to fit.
///
/// A NUL inside would end the string early and so name another class or URL. It becomes another
/// control character, which the C client refuses, and shows, just as it would a NUL.
pub fn terminate(buffer: []u8, text: []const u8) [*:0]const u8 {
    const len = @min(text.len, buffer.len - 1);
    for (buffer[0..len], text[0..len]) |*to, from| to.* = @max(from, 1);
    buffer[len] = 0;
    return buffer[0..len :0];
}
