//! The C client's libcurl transport.

const std = @import("std");
const c = @import("c.zig");
const errors = @import("errors.zig");
const Transport = @import("call.zig").Transport;

/// Speaks HTTP to a gateway or a fake runner, and keeps its connections alive. Any number of
/// clients and threads may share one. It may be moved.
pub const HttpTransport = struct {
    /// Private.
    raw: c.Transport,

    /// The strings are copied.
    pub const Options = struct {
        /// Null: WKFLOW_URL, else http://127.0.0.1:8080.
        url: ?[]const u8 = null,
        /// Null: WKFLOW_TOKEN. Empty: none.
        token: ?[]const u8 = null,
        /// A PEM file of the certificates to trust, in place of the usual ones.
        ca_file: ?[]const u8 = null,
        /// How many attempts may follow the first. An event that may have arrived gets none.
        retries: u32 = 2,
        /// For a failure of `init`.
        diagnostics: ?*errors.Diagnostics = null,
    };

    /// Does not connect yet. A bad option, or a build without libcurl, is an undelivered
    /// `error.Call` whose message names the cause.
    pub fn init(options: Options) errors.Error!HttpTransport {
        var arena: std.heap.ArenaAllocator = .init(std.heap.c_allocator);
        defer arena.deinit();
        const raw_options: c.HttpOptions = .{
            .url = try cString(&arena, options, "url"),
            .token = try cString(&arena, options, "token"),
            .ca_file = try cString(&arena, options, "ca_file"),
            .attempts = options.retries +| 1,
        };
        var raw: c.Transport = .{};
        var failure: c.Error = undefined;
        const opened = c.function("http_open")(&raw_options, &raw, &failure);
        return if (opened) .{ .raw = raw } else errors.record(&failure, options.diagnostics);
    }

    /// Closes the connections. No operation may be using the transport, now or later.
    pub fn deinit(http: HttpTransport) void {
        var raw = http.raw;
        c.function("http_close")(&raw);
    }

    /// The value for `Client.transport`, valid until `deinit`.
    pub fn transport(http: HttpTransport) Transport {
        return .{ .raw = http.raw };
    }
};

fn cString(
    arena: *std.heap.ArenaAllocator,
    options: HttpTransport.Options,
    comptime name: []const u8,
) errors.Error!?[*:0]const u8 {
    const text = @field(options, name) orelse return null;
    const buffer = arena.allocator().alloc(u8, text.len + 1) catch
        return errors.outOfMemory(true, options.diagnostics);
    return c.terminate(buffer, text);
}
