//! A transport that gives its outcomes in turn, the last one for ever, and notes the last request.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;
const Transport = workflow.Transport;
const Script = @This();

outcomes: []const Transport.Outcome,
calls: usize = 0,
/// "METHOD address path body"
seen: []const u8 = "",
seen_buffer: [256]u8 = undefined,
timeout_ms: u64 = 0,
repeatable: bool = false,

pub fn client(script: *Script) workflow.Client {
    return .{ .class_name = "orders", .transport = .init(script) };
}

pub fn call(script: *Script, _: std.mem.Allocator, request: Transport.Request) !Transport.Outcome {
    script.seen = try std.fmt.bufPrint(&script.seen_buffer, "{s} {s} {s} {s}", .{
        request.method, request.address, request.path, request.body,
    });
    script.timeout_ms = request.timeout_ms;
    script.repeatable = request.repeatable;
    defer script.calls += 1;
    return script.outcomes[@min(script.calls, script.outcomes.len - 1)];
}

pub fn answer(status: u16, body: []const u8) Transport.Outcome {
    return .{ .answer = .{ .status = status, .body = body } };
}

const zero = "\x00\x00\x00\x00\x00\x00\x00\x00";
const empty = "\x00\x00\x00\x00";

/// The protocol's own example: wake_at 42, names `approved` and `paid`, 3 positions.
pub const waiting = answer(200, "\x00\x00\x00\x07waiting" ++ zero[1..] ++ "\x2a" ++
    "\x00\x00\x00\x0dapproved\npaid" ++ zero ++ empty ++ empty ++ zero[1..] ++ "\x03");

/// With an output that is empty.
pub const completed = answer(200, "\x00\x00\x00\x09completed" ++ zero ++ empty ++
    zero[1..] ++ "\x01" ++ empty ++ empty ++ zero);

/// With the error "a\x00b".
pub const failed = answer(200, "\x00\x00\x00\x06failed" ++ zero ++ empty ++
    zero ++ empty ++ "\x00\x00\x00\x03a\x00b" ++ zero);
