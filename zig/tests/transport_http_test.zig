//! The options of the HTTP transport. Nothing here connects.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;
const HttpTransport = workflow.HttpTransport;

test "a bad option is refused with its cause, and a NUL does not hide the rest of one" {
    const url = "http://127.0.0.1:9";
    for ([_]struct { HttpTransport.Options, []const u8 }{
        .{ .{ .url = "ftp://127.0.0.1:9" }, "invalid url" },
        .{ .{ .url = url ++ "\x00/more" }, "invalid url" },
        .{ .{ .url = url, .token = "secret\x00more" }, "invalid token" },
        .{ .{ .url = url, .ca_file = "no-such-file.pem" }, "CA file" },
    }) |case| {
        const options, const cause = case;
        try std.testing.expectError(error.Call, HttpTransport.init(options));
        try std.testing.expect(std.mem.count(u8, workflow.lastError(), cause) > 0);
        try std.testing.expectEqual(0, std.mem.count(u8, workflow.lastError(), "secret"));
        try std.testing.expect(workflow.lastUndelivered());
    }
}

test "an option is a slice, and the largest number of retries is allowed" {
    const http = try HttpTransport.init(.{
        .url = "127.0.0.1:9 and more"[0..11],
        .retries = std.math.maxInt(u32),
    });
    http.deinit();
}
