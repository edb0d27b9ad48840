//! Transports written in Zig.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;
const Script = @import("Script.zig");
const Allocator = std.mem.Allocator;
const Transport = workflow.Transport;
const expectEqual = std.testing.expectEqual;
const expectEqualStrings = std.testing.expectEqualStrings;
const expectError = std.testing.expectError;

/// Hands each call on, which sends its outcome to C and back.
const Relay = struct {
    inner: Transport,

    pub fn call(relay: Relay, arena: Allocator, request: Transport.Request) !Transport.Outcome {
        return relay.inner.call(arena, request);
    }
};

test "every call error has its message and its undelivered, also through a relay" {
    const Case = struct { Transport.CallError, []const u8, bool };
    for ([_]Case{
        .{ .{ .kind = .invalid_address, .detail = "no" }, "invalid address orders/a: no", true },
        .{
            .{ .kind = .reentrant },
            "call to orders/a would re-enter an actor already in this call chain",
            true,
        },
        .{ .{ .kind = .too_large }, "call to orders/a: body too large", false },
        .{ .{ .kind = .timeout }, "call to orders/a timed out", false },
        .{ .{ .kind = .failed, .detail = "cut" }, "call to orders/a failed: cut", false },
        .{ .{ .kind = .timeout, .undelivered = true }, "call to orders/a timed out", true },
        .{
            .{ .kind = .invalid_address, .undelivered = false },
            "invalid address orders/a: ",
            false,
        },
    }) |case| {
        const call_error, const message, const undelivered = case;
        var script: Script = .{ .outcomes = &.{.{ .call_error = call_error }} };
        const relay: Relay = .{ .inner = .init(&script) };
        for ([_]Transport{ relay.inner, .init(&relay) }) |transport| {
            const orders: workflow.Client = .{ .class_name = "orders", .transport = transport };
            try expectError(error.Call, orders.sendEvent("a", "paid", "yes"));
            try expectEqualStrings(message, workflow.lastError());
            try expectEqual(undelivered, workflow.lastUndelivered());
            try std.testing.expectStringEndsWith(script.seen, "name=70616964 yes");
            try expectEqual(false, script.repeatable);
        }
        try expectEqual(2, script.calls);
    }
}

test "a wait outlasts what may pass, and ends at what is permanent" {
    var script: Script = .{ .outcomes = &.{
        .{ .call_error = .{ .kind = .timeout } },
        .{ .answer = .{ .status = 503, .has_retry_after = true } },
        .{ .call_error = .{ .kind = .failed, .detail = "for good", .permanent = true } },
        Script.completed,
    } };
    const relay: Relay = .{ .inner = .init(&script) };
    const orders: workflow.Client = .{ .class_name = "orders", .transport = .init(&relay) };
    try expectError(error.Call, orders.wait("a", .{}));
    try expectEqualStrings("call to orders/a failed: for good", workflow.lastError());
}

test "a Zig error is a failed call that may have arrived; the client is made at comptime" {
    const Broken = struct {
        pub fn call(_: @This(), _: Allocator, _: Transport.Request) !Transport.Outcome {
            return error.ConnectionResetByPeer;
        }
    };
    const orders = comptime workflow.Client{
        .class_name = "orders",
        .transport = .init(&Broken{}),
    };
    try expectError(error.Call, orders.sendEvent("a", "paid", ""));
    try expectEqualStrings("call to orders/a failed: ConnectionResetByPeer", workflow.lastError());
    try expectEqual(false, workflow.lastUndelivered());
}

test "a transport may use another client, and give lastError as its detail" {
    const Nested = struct {
        inner: workflow.Client,

        pub fn call(nested: @This(), _: Allocator, _: Transport.Request) Transport.Outcome {
            nested.inner.sendEvent("b", "paid", "") catch {};
            return .{ .call_error = .{ .kind = .failed, .detail = workflow.lastError() } };
        }
    };
    var script: Script = .{ .outcomes = &.{Script.answer(404, "")} };
    const nested: Nested = .{ .inner = script.client() };
    const orders: workflow.Client = .{ .class_name = "orders", .transport = .init(&nested) };
    try expectError(error.Call, orders.status("a"));
    try expectEqualStrings(
        "call to orders/a failed: no such workflow instance",
        workflow.lastError(),
    );
}

test "arenas, relayed answers and statuses are freed" {
    const Large = struct {
        const size = 1 << 20;

        pub fn call(_: @This(), arena: Allocator, _: Transport.Request) !Transport.Outcome {
            // `completed`, whose output is the rest of the frame but for its last 12 bytes.
            const head = Script.completed.answer.body[0..33];
            const frame = try arena.alloc(u8, head.len + 4 + size + 12);
            @memset(frame, 0);
            @memcpy(frame[0..head.len], head);
            std.mem.writeInt(u32, frame[head.len..][0..4], size, .big);
            return Script.answer(200, frame);
        }
    };
    const relay: Relay = .{ .inner = .init(&Large{}) };
    const orders: workflow.Client = .{ .class_name = "orders", .transport = .init(&relay) };

    // Any leak here is a megabyte a call, which is many times the size of this process.
    var peak_when_warm: isize = undefined;
    for (0..100) |round| {
        const status = try orders.status("a");
        defer status.deinit();
        try expectEqual(Large.size, status.output.?.len);
        if (round == 5) peak_when_warm = peakMemory();
    }
    try std.testing.expect(peakMemory() < 2 * peak_when_warm);
}

fn peakMemory() isize {
    return std.posix.getrusage(std.posix.rusage.SELF).maxrss;
}
