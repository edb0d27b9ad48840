//! The kit against a runner. Every field is read, which holds testkit/c.zig against the header.

const std = @import("std");
const wk = @import("wasmkeep");
const kit = @import("wasmkeep_test");
const expectEqualDeep = std.testing.expectEqualDeep;

const runner: kit.Runner = .init(std.testing.allocator);

test "a history is typed" {
    const id = "p 1?é%";
    try runner.stub("parcels", .{
        .{ .step = "weigh" },
        .{ .step = "label" },
        .{ .wait = "paid", .ms = 60_000, .on_payload = .{ .no = .{.{ .fail = "unpaid" }} } },
        .{ .complete = "sent" },
    });
    try runner.failStep("parcels/" ++ id, "weigh", "no scales", 2);
    try runner.mockStepJson("parcels", "weigh", .{ .kg = 0.5 });
    try runner.mockStep("parcels", "label", "\xff\x00");
    try runner.loseReply("parcels", .event, 1);
    const began = try runner.now();
    const ended = began + 3000;

    const parcels: wk.workflow.Client = .init("parcels");
    (try parcels.start(id, "lamp")).deinit();
    try std.testing.expectError(error.Call, parcels.sendEvent(id, "paid", "\x00"));
    try parcels.sendEvent(id, "spare", "");
    try std.testing.expect(try runner.advanceToNext());
    try runner.advance(2000);

    const history = try runner.history("parcels", id);
    defer history.deinit();
    try std.testing.expectEqual(.completed, history.state);
    try std.testing.expectEqualStrings("lamp", history.input);
    try std.testing.expectEqualStrings("sent", history.output.?);
    try std.testing.expect(history.created_at == began and history.updated_at == ended);
    try std.testing.expect(history.failure == null and history.parent == null);
    try std.testing.expectEqual(3, history.positions.len);
    try expectEqualDeep(kit.History.Position{
        .kind = "step",
        .name = "weigh",
        .state = "done",
        .reached_at = began,
        .ended_at = ended,
        .wake_at = null,
        .attempts = 3,
        .result = .{ .json = "{\"kg\":0.5}" },
        .failure = null,
        .failures = &.{
            .{ .attempt = 1, .started_at = began, .ended_at = began, .message = "no scales" },
            .{
                .attempt = 2,
                .started_at = began + 1000,
                .ended_at = began + 1000,
                .message = "no scales",
            },
        },
        .child = null,
    }, history.positions[0]);
    try std.testing.expectEqualStrings("\xff\x00", history.positions[1].result.?.bytes);
    try std.testing.expectEqual(ended + 60_000, history.positions[2].wake_at);
    try expectEqualDeep(@as([]const kit.History.Event, &.{
        .{ .name = "paid", .payload = "\x00", .received_at = began, .taken_by = 2 },
        .{ .name = "spare", .payload = "", .received_at = began, .taken_by = null },
    }), history.events);
}

test "a wait, and then its timeout" {
    try runner.stub("quotes", .{
        .{ .wait = "taken", .ms = 5, .on_timeout = .{.{ .fail = "late" }} },
    });
    (try wk.workflow.Client.init("quotes").start("q", "")).deinit();
    const waiting = try runner.history("quotes", "q");
    defer waiting.deinit();
    try expectEqualDeep(@as([]const []const u8, &.{"taken"}), waiting.waiting_for);
    try std.testing.expectEqual(try runner.now() + 5, waiting.wake_at);
    try std.testing.expect(waiting.output == null and waiting.positions[0].result == null);

    try runner.advance(5);
    const failed = try runner.history("quotes", "q");
    defer failed.deinit();
    try std.testing.expectEqualStrings("late", failed.failure.?);
}

test "a parent and its child name each other" {
    (try wk.workflow.Client.init("parents").start("1", "")).deinit();
    const parent = try runner.history("parents", "1");
    defer parent.deinit();
    const child = try runner.history("parcels", "p-1");
    defer child.deinit();
    try std.testing.expectEqualStrings("parcels/p-1", parent.positions[0].child.?);
    try expectEqualDeep(@as([]const []const u8, &.{ "yes", "no" }), parent.waiting_for);
    try std.testing.expectEqualStrings("parents/1", child.parent.?);
}

test "a held instance says why" {
    (try wk.workflow.Client.init("buggy").start("1", "")).deinit();
    const held = try runner.history("buggy", "1");
    defer held.deinit();
    try std.testing.expectStringStartsWith(held.failure.?, "held: ");
}

test "any other route" {
    const answer = try runner.control("GET", "/clock", "");
    defer runner.allocator.free(answer);
    try std.testing.expect(std.mem.find(u8, answer, "manual") != null);
}

test "a failure is an error" {
    const expectError = std.testing.expectError;
    try expectError(error.RunnerFailed, runner.stub("bad", .{.{ .sleep = "no length" }}));
    try expectError(error.RunnerFailed, runner.history("parcels", "a\x00b"));
    const stranger: kit.Runner = .{ .allocator = std.testing.allocator, .token = "wrong" };
    try expectError(error.RunnerFailed, stranger.now());
}

test {
    _ = @import("testkit_api_test.zig");
}
