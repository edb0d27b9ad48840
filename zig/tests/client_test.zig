//! What the wrapper adds to the C client. The conformance suite checks the protocol itself.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;
const Script = @import("Script.zig");
const expect = std.testing.expect;
const expectEqual = std.testing.expectEqual;
const expectEqualStrings = std.testing.expectEqualStrings;
const expectError = std.testing.expectError;

test "each operation makes its own request" {
    var script: Script = .{ .outcomes = &.{Script.waiting} };
    const orders = script.client();

    (try orders.start("a", "in\x00put")).deinit();
    try expectEqualStrings("POST orders/a /wasmkeep-workflow/v1/start in\x00put", script.seen);
    (try orders.status("b")).deinit();
    try expectEqualStrings("GET orders/b /wasmkeep-workflow/v1/status ", script.seen);
    (try orders.cancel("c")).deinit();
    try expectEqualStrings("POST orders/c /wasmkeep-workflow/v1/cancel ", script.seen);
    try expect(script.repeatable);
    try orders.sendEvent("d", "clé", "yes");
    try expectEqualStrings(
        "POST orders/d /wasmkeep-workflow/v1/event?name=636cc3a9 yes",
        script.seen,
    );
    try expect(!script.repeatable);
}

test "a status has null for what is absent, and keeps what is empty" {
    var script: Script = .{ .outcomes = &.{ Script.waiting, Script.completed, Script.failed } };
    const waiting = try script.client().status("a");
    defer waiting.deinit();
    const completed = try script.client().status("a");
    defer completed.deinit();
    const failed = try script.client().status("a");
    defer failed.deinit();

    try expectEqual(.waiting, waiting.state);
    try expectEqual(42, waiting.wake_at);
    try expectEqual(3, waiting.positions);
    try expectEqual(2, waiting.waitingCount());
    try expectEqualStrings("approved", waiting.waitingFor(0));
    try expectEqualStrings("paid", waiting.waitingFor(1));
    try expectEqual(null, waiting.output);
    try expectEqual(null, waiting.failure);

    try expectEqual(null, completed.wake_at);
    try expectEqual(0, completed.waitingCount());
    try expectEqualStrings("", completed.output.?);
    try expectEqualStrings("a\x00b", failed.failure.?);
}

test "three states are finished" {
    for ([_]workflow.State{ .running, .waiting }) |state| try expect(!state.isFinished());
    for ([_]workflow.State{ .completed, .failed, .cancelled }) |state| {
        try expect(state.isFinished());
    }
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

test "wait ends at the event, at the finish, or unreached at its deadline" {
    const Case = struct { workflow.Client.WaitOptions, workflow.State, bool };
    for ([_]Case{
        .{ .{ .event = "paid" }, .waiting, true },
        .{ .{ .event = "other" }, .completed, true },
        .{ .{ .timeout_ms = null }, .completed, true },
        .{ .{ .timeout_ms = 0 }, .waiting, false },
    }) |case| {
        const options, const state, const reached = case;
        var script: Script = .{ .outcomes = &.{ Script.waiting, Script.completed } };
        const waited = try script.client().wait("a", options);
        defer waited.status.deinit();
        try expectEqual(state, waited.status.state);
        try expectEqual(reached, waited.reached);
    }
}
