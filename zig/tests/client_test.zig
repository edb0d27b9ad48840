//! What the wrapper adds to the C client. The conformance suite checks the protocol itself.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;
const Script = @import("Script.zig");
const expect = std.testing.expect;
const expectEqual = std.testing.expectEqual;
const expectEqualStrings = std.testing.expectEqualStrings;
const expectError = std.testing.expectError;

fn useEachAllocatingForm(gpa: std.mem.Allocator) !void {
    const half = Script.answer(200, "\x00\x00\x00\x00\x00\x00\x00\x01\x00\x00\x00\x0350%");
    var script: Script = .{ .outcomes = &.{ half, Script.waiting } };
    const orders = script.client();

    const progress = (try orders.progress(gpa, "a", .{})).?;
    defer gpa.free(progress);
    try expectEqualStrings("50%", progress);
    (try orders.startAlloc(gpa, "a", "", .{})).deinit();
    (try orders.cancelAlloc(gpa, "a", .{})).deinit();
    (try orders.waitAlloc(gpa, "a", .{ .event = "paid" })).status.deinit();
    const status = try orders.statusAlloc(gpa, "a", .{});
    defer status.deinit();
    try expectEqualStrings("paid", status.waitingFor(1));
}

test "what is returned comes from the allocator, which may fail at any point" {
    try std.testing.checkAllAllocationFailures(std.testing.allocator, useEachAllocatingForm, .{});
}

test "in a test, the forms without an allocator use the one that reports leaks" {
    var script: Script = .{ .outcomes = &.{Script.waiting} };
    const status = try script.client().status("a");
    defer status.deinit();
    try expectEqual(std.testing.allocator.ptr, status.raw.arena.child_allocator.ptr);
}

test "diagnostics keep their own failure, whatever fails next" {
    var script: Script = .{ .outcomes = &.{ Script.answer(500, "no"), Script.failed } };
    const orders = script.client();
    const gpa = std.testing.allocator;
    var unsent: workflow.Diagnostics = .{};
    var refused: workflow.Diagnostics = .{};
    var failed: workflow.Diagnostics = .{};

    try expectError(error.Call, orders.sendEventWith("", "e", "", .{ .diagnostics = &unsent }));
    try expectError(error.Refused, orders.result(gpa, "a", .{ .diagnostics = &refused }));
    try expectError(error.WorkflowFailed, orders.result(gpa, "a", .{ .diagnostics = &failed }));
    try expect(unsent.undelivered and !refused.undelivered and refused.status == 500);
    try expectEqualStrings("refused (500): no", refused.message());
    try expectEqualStrings("the workflow failed: a\u{fffd}b", failed.message());
}

test "each failure replaces the last, and a success leaves it" {
    var script: Script = .{ .outcomes = &.{
        Script.answer(500, " broken\n"),
        Script.waiting,
        Script.answer(404, ""),
        Script.answer(409, ""),
    } };
    const orders = script.client();

    try expectError(error.Refused, orders.status("a"));
    (try orders.status("a")).deinit();
    try expectEqualStrings("refused (500): broken", workflow.lastError());
    try expectEqual(500, workflow.lastStatus());

    try expectError(error.Call, orders.status(""));
    try expectEqual(0, workflow.lastStatus());
    try expect(workflow.lastUndelivered());

    try expectError(error.Unknown, orders.cancel("a"));
    try expectEqualStrings("no such workflow instance", workflow.lastError());
    try expect(!workflow.lastUndelivered());
    try expectError(error.Finished, orders.sendEvent("a", "paid", ""));
}

test "each thread has its own last failure" {
    const Other = struct {
        fn run(client: workflow.Client, result: *anyerror!void) void {
            result.* = check(client);
        }

        fn check(client: workflow.Client) !void {
            try expectEqualStrings("", workflow.lastError());
            try expectError(error.Refused, client.status("a"));
            try expectEqualStrings("refused (502): there", workflow.lastError());
        }
    };
    var script: Script = .{ .outcomes = &.{
        Script.answer(500, "here"),
        Script.answer(502, "there"),
    } };
    try expectError(error.Refused, script.client().status("a"));

    var result: anyerror!void = error.DidNotRun;
    (try std.Thread.spawn(.{}, Other.run, .{ script.client(), &result })).join();
    try result;
    try expectEqualStrings("refused (500): here", workflow.lastError());
}

test "a class is a slice: it needs no NUL, and one inside does not name another class" {
    var script: Script = .{ .outcomes = &.{Script.waiting} };
    var client = script.client();

    client.class_name = "orders\x00x";
    try expectError(error.Call, client.status("a"));
    try expectEqualStrings("invalid address orders\u{fffd}x/a: invalid actor address: " ++
        "class must match [a-z][a-z0-9-]{0,63}", workflow.lastError());

    client.class_name = &@as([100_000]u8, @splat('x'));
    try expectError(error.Call, client.status("a"));
    try expectEqual(0, script.calls);

    client.class_name = "orders"[0..5];
    (try client.status("a")).deinit();
    try std.testing.expectStringStartsWith(script.seen, "GET order/a ");
}

test "the client's timeout reaches the transport, and 0 is not the default" {
    var script: Script = .{ .outcomes = &.{Script.waiting} };
    var client = script.client();
    const cases = [_]struct { ?u64, u64 }{
        .{ 250, 250 },
        .{ 0, 1 },
        .{ null, std.math.maxInt(u64) },
    };
    for (cases) |case| {
        client.timeout_ms, const expected = case;
        try client.sendEvent("a", "paid", "");
        try expectEqual(expected, script.timeout_ms);
    }
}

test "a wait may have no limit" {
    var script: Script = .{ .outcomes = &.{ Script.waiting, Script.completed } };
    const waited = try script.client().wait("a", .{ .timeout_ms = null });
    defer waited.status.deinit();
    try expect(waited.reached and waited.status.state.isFinished());
    try expect(!workflow.State.waiting.isFinished());
}
