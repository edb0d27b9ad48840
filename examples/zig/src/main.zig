//! Takes one order through the `orders` workflow at WKFLOW_URL, and shows each state.
//!
//!     wkflow-runner serve &
//!     zig build run

const std = @import("std");
const wk = @import("wasmkeep");

const orders = wk.workflow.Client.init("orders");

pub fn main(init: std.process.Init) !u8 {
    // Starting an id that is already kept changes nothing, so each run takes a new one.
    var random: [4]u8 = undefined;
    init.io.random(&random);
    const id = "zig-" ++ std.fmt.bytesToHex(random, .lower);

    var stdout = std.Io.File.stdout().writerStreaming(init.io, &.{});
    const shipped = placeOrder(&stdout.interface, id) catch |err| switch (err) {
        error.Unknown, error.Finished, error.Call, error.Refused => {
            std.log.err("{f}", .{printable(wk.workflow.lastError())});
            return 1;
        },
        error.WriteFailed => return err,
    };
    return if (shipped) 0 else 1;
}

fn placeOrder(out: *std.Io.Writer, id: []const u8) !bool {
    const started = try orders.start(id, "item=lamp;cooloff_ms=100");
    defer started.deinit();
    try show(out, id, started);

    const pending = try orders.wait(id, .{ .event = "approved", .timeout_ms = 30_000 });
    defer pending.status.deinit();
    try show(out, id, pending.status);
    if (!pending.reached) return false;

    try orders.sendEvent(id, "approved", "");

    const done = try orders.wait(id, .{ .timeout_ms = 30_000 });
    defer done.status.deinit();
    try show(out, id, done.status);
    return done.status.state == .completed;
}

fn show(out: *std.Io.Writer, id: []const u8, status: wk.workflow.Status) !void {
    try out.print("{s}: {t}", .{ id, status.state });
    for (0..status.waitingCount()) |index| {
        try out.print(" for {f}", .{printable(status.waitingFor(index))});
    }
    if (status.output orelse status.failure) |text| try out.print(": {f}", .{printable(text)});
    try out.writeByte('\n');
}

/// Text from a server must not steer the terminal.
fn printable(text: []const u8) @TypeOf(std.ascii.hexEscape(text, .lower)) {
    return std.ascii.hexEscape(text, .lower);
}
