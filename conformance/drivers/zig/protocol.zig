//! The requests and replies of docs/conformance.md that need no threads and no HTTP.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;
const Allocator = std.mem.Allocator;
const Writer = std.Io.Writer;

/// One line of input: a flat object whose values are strings without escapes.
pub const Request = struct {
    line: []const u8,

    pub fn text(request: Request, key: []const u8) ?[]const u8 {
        var rest = request.line;
        while (nextString(&rest)) |name| {
            const value = nextString(&rest);
            if (std.mem.eql(u8, name, key)) return value;
        }
        return null;
    }

    pub fn bytes(request: Request, arena: Allocator, key: []const u8) !?[]const u8 {
        return try decodeHex(arena, request.text(key) orelse return null);
    }

    pub fn number(request: Request, comptime Int: type, key: []const u8) !?Int {
        return try std.fmt.parseInt(Int, request.text(key) orelse return null, 10);
    }

    fn nextString(rest: *[]const u8) ?[]const u8 {
        const start = (find(rest.*, '"') orelse return null) + 1;
        const len = find(rest.*[start..], '"') orelse return null;
        defer rest.* = rest.*[start + len + 1 ..];
        return rest.*[start..][0..len];
    }
};

extern "c" fn memchr(bytes: [*]const u8, byte: c_int, len: usize) ?[*]const u8;

/// By libc, because a line can be 34 MB long and this is a Debug build.
pub fn find(bytes: []const u8, byte: u8) ?usize {
    return (memchr(bytes.ptr, byte, bytes.len) orelse return null) - bytes.ptr;
}

pub fn decodeHex(arena: Allocator, hex: []const u8) ![]const u8 {
    return std.fmt.hexToBytes(try arena.alloc(u8, hex.len / 2), hex);
}

/// Performs an operation, and writes the reply's line.
pub fn perform(client: workflow.Client, arena: Allocator, request: Request, out: *Writer) !void {
    const Op = enum { start, status, send_event, cancel, wait, result, progress };
    const op = std.meta.stringToEnum(Op, request.text("op").?) orelse return error.UnknownOp;
    const id = (try request.bytes(arena, "id")).?;
    switch (op) {
        .start => try reply(out, client.start(id, (try request.bytes(arena, "input")).?)),
        .status => try reply(out, client.status(id)),
        .cancel => try reply(out, client.cancel(id)),
        .send_event => {
            const name = (try request.bytes(arena, "name")).?;
            const payload = (try request.bytes(arena, "payload")).?;
            const key = try request.bytes(arena, "key");
            client.sendEventWith(id, name, payload, .{ .key = key }) catch |err|
                return writeError(out, err);
            try writeOk(out);
        },
        .wait => {
            const waited = client.wait(id, .{
                .event = try request.bytes(arena, "event"),
                .timeout_ms = (try request.number(u64, "timeout_ms")).?,
            }) catch |err| return writeError(out, err);
            defer waited.status.deinit();
            try writeStatus(out, waited.status, waited.reached);
        },
        .result => {
            var last: workflow.Status = undefined;
            const output = client.result(arena, id, .{
                .timeout_ms = (try request.number(u64, "timeout_ms")).?,
                .last_status = &last,
            }) catch |err| return switch (err) {
                error.WaitTimeout => writeStatus(out, last, false),
                error.WorkflowFailed => writeFailed(out, .failed),
                error.WorkflowCancelled => writeFailed(out, .cancelled),
                else => |other| writeError(out, other),
            };
            try out.print("{{\"result\":\"output\",\"output\":\"{x}\"}}\n", .{output});
        },
        .progress => {
            const value = client.progress(arena, id, .{}) catch |err| return writeError(out, err);
            try out.writeAll("{\"result\":\"progress\",\"progress\":");
            try writeHex(out, value);
            try out.writeAll("}\n");
        },
    }
}

/// Writes what an operation gave, and frees it. Call it on the operation's thread.
pub fn reply(out: *Writer, result: workflow.Error!workflow.Status) Writer.Error!void {
    const status = result catch |err| return writeError(out, err);
    defer status.deinit();
    try writeStatus(out, status, null);
}

pub fn writeOk(out: *Writer) Writer.Error!void {
    try out.writeAll("{\"result\":\"ok\"}\n");
}

fn writeStatus(out: *Writer, status: workflow.Status, reached: ?bool) Writer.Error!void {
    try out.print("{{\"result\":\"status\",\"state\":\"{t}\",\"wake_at\":", .{status.state});
    if (status.wake_at) |ms| try out.print("\"{d}\"", .{ms}) else try out.writeAll("null");
    try out.writeAll(",\"waiting_for\":[");
    for (0..status.waitingCount()) |index| {
        if (index > 0) try out.writeByte(',');
        try writeHex(out, status.waitingFor(index));
    }
    try out.writeAll("],\"output\":");
    try writeHex(out, status.output);
    try out.writeAll(",\"error\":");
    try writeHex(out, status.failure);
    try out.print(",\"is_held\":{}", .{status.isHeld()});
    if (reached) |flag| try out.print(",\"reached\":{}", .{flag});
    try out.print(",\"positions\":\"{d}\"}}\n", .{status.positions});
}

fn writeFailed(out: *Writer, state: workflow.State) Writer.Error!void {
    const line = "{{\"result\":\"failed\",\"state\":\"{t}\",\"message\":\"{x}\"}}\n";
    try out.print(line, .{ state, workflow.lastError() });
}

fn writeError(out: *Writer, err: workflow.Client.AllocError) Writer.Error!void {
    const kind = switch (err) {
        error.OutOfMemory => @panic("out of memory"),
        error.Unknown => "unknown",
        error.Finished => "finished",
        error.Call => "call",
        error.Refused => "refused",
    };
    try out.print(
        \\{{"result":"error","kind":"{s}","status":{d},"message":"{x}","undelivered":{}}}
        \\
    , .{ kind, workflow.lastStatus(), workflow.lastError(), workflow.lastUndelivered() });
}

fn writeHex(out: *Writer, bytes: ?[]const u8) Writer.Error!void {
    if (bytes) |some| try out.print("\"{x}\"", .{some}) else try out.writeAll("null");
}
