//! The tests of a build without libcurl.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;

test {
    _ = @import("api_test.zig");
    _ = @import("client_test.zig");
    _ = @import("transport_test.zig");
}

test "HTTP, chosen or by default, fails undelivered and names libcurl" {
    try std.testing.expectError(error.Call, workflow.HttpTransport.init(.{}));
    try expectLibcurlNamed();
    try std.testing.expectError(error.Call, workflow.Client.init("orders").wait("a", .{}));
    try expectLibcurlNamed();
}

fn expectLibcurlNamed() !void {
    try std.testing.expect(std.mem.count(u8, workflow.lastError(), "libcurl") > 0);
    try std.testing.expect(workflow.lastUndelivered());
}
