//! A test's hold on a fake runner: a plain value that owns nothing.
//!
//! As in `std.testing`, a call that fails prints why before it returns its error.

const std = @import("std");
const c = @import("c.zig");
const History = @import("History.zig");
const adopt = @import("adopt.zig").adopt;
const Runner = @This();

allocator: std.mem.Allocator,
/// Null: WKFLOW_URL, which must be set.
url: ?[:0]const u8 = null,
/// Null: WKFLOW_TOKEN. Empty: none.
token: ?[:0]const u8 = null,

pub const Error = error{ RunnerFailed, OutOfMemory };

pub const Operation = enum { start, status, event, cancel };

/// The runner that the environment names.
pub fn init(allocator: std.mem.Allocator) Runner {
    return .{ .allocator = allocator };
}

/// The runner's time, in milliseconds since the Unix epoch.
pub fn now(runner: Runner) Error!u64 {
    var ms: u64 = undefined;
    _ = try runner.perform(c.wk_test_now, .{&ms});
    return ms;
}

/// Moves the manual clock, and returns once all that fell due has run.
pub fn advance(runner: Runner, ms: u64) Error!void {
    _ = try runner.perform(c.wk_test_advance, .{ms});
}

/// Moves it to the next wake-up, and says whether there was one.
pub fn advanceToNext(runner: Runner) Error!bool {
    var moved: bool = undefined;
    _ = try runner.perform(c.wk_test_advance_to_next, .{&moved});
    return moved;
}

/// Serves a class as a tuple of instructions, such as `.{.{ .sleep = "pack", .ms = 1000 }}`, in
/// place of any earlier stub of that class.
pub fn stub(runner: Runner, class_name: []const u8, instructions: anytype) Error!void {
    const json = try std.json.Stringify.valueAlloc(runner.allocator, instructions, .{});
    defer runner.allocator.free(json);
    _ = try runner.perform(c.wk_test_stub, .{ class_name, json });
}

/// Makes every step of this name give these bytes without running. The `target` of a mock is a
/// class, or "class/id" for one instance.
pub fn mockStep(
    runner: Runner,
    target: []const u8,
    name: []const u8,
    result: []const u8,
) Error!void {
    const bytes: c.Bytes = .{ .ptr = result.ptr, .len = result.len };
    _ = try runner.perform(c.wk_test_mock_step, .{ target, name, bytes });
}

/// The same for a step that returns a value: anything that `std.json` can write.
pub fn mockStepJson(
    runner: Runner,
    target: []const u8,
    name: []const u8,
    result: anytype,
) Error!void {
    const json = try std.json.Stringify.valueAlloc(runner.allocator, result, .{});
    defer runner.allocator.free(json);
    _ = try runner.perform(c.wk_test_mock_step_json, .{ target, name, json });
}

/// Makes the next attempts at a step fail with this message, without running.
pub fn failStep(
    runner: Runner,
    target: []const u8,
    name: []const u8,
    message: []const u8,
    times: u32,
) Error!void {
    _ = try runner.perform(c.wk_test_fail_step, .{ target, name, message, times });
}

/// Lets the next calls of one operation take effect and then fail. A client repeats all but an
/// event, so it takes as many losses as it has attempts for those to return an error.
pub fn loseReply(runner: Runner, target: []const u8, operation: Operation, times: u32) Error!void {
    _ = try runner.perform(c.wk_test_lose_reply, .{ target, @tagName(operation), times });
}

/// The record of an instance, once the work that is due has run. The caller must `deinit` it.
pub fn history(runner: Runner, class_name: []const u8, id: []const u8) Error!History {
    const raw = (try runner.perform(c.wk_test_get_history, .{ class_name, id })).?;
    defer c.wk_test_history_free(raw);
    return adopt(runner.allocator, raw);
}

/// Calls any route of the control API. `path` is what follows "/control/v1", and `request` is JSON,
/// or empty. Gives the answer, which the caller frees with the runner's allocator.
pub fn control(
    runner: Runner,
    method: []const u8,
    path: []const u8,
    request: []const u8,
) Error![]u8 {
    var answer: [*:0]u8 = undefined;
    _ = try runner.perform(c.wk_test_control, .{ method, path, request, &answer });
    defer std.c.free(answer);
    return runner.allocator.dupe(u8, std.mem.span(answer));
}

/// Calls a C function with the runner first, and with a C string wherever it takes one.
fn perform(runner: Runner, function: anytype, arguments: anytype) Error!Result(function) {
    var arena: std.heap.ArenaAllocator = .init(runner.allocator);
    defer arena.deinit();
    var raw: c.Runner = .{
        .url = if (runner.url) |url| url.ptr else null,
        .token = if (runner.token) |token| token.ptr else null,
    };
    var passed: std.meta.ArgsTuple(@TypeOf(function)) = undefined;
    passed[0] = &raw;
    inline for (arguments, 1..) |argument, i| {
        const is_string = @TypeOf(passed[i]) == c.String;
        passed[i] = if (is_string) try cString(arena.allocator(), argument) else argument;
    }
    const result = @call(.auto, function, passed);
    const reason = std.mem.sliceTo(&raw.@"error", 0);
    return if (reason.len == 0) result else fail(reason);
}

fn Result(function: anytype) type {
    return @typeInfo(@TypeOf(function)).@"fn".return_type.?;
}

fn cString(arena: std.mem.Allocator, text: []const u8) Error!c.String {
    if (std.mem.findScalar(u8, text, 0) != null) return fail("a name or a text has a NUL in it");
    return (try std.mem.concatWithSentinel(arena, u8, &.{text}, 0)).ptr;
}

fn fail(reason: []const u8) Error {
    std.debug.print("wasmkeep_test: {s}\n", .{reason});
    return error.RunnerFailed;
}
