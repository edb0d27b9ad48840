const std = @import("std");

/// Where the C client is. package.py points this at the copy inside the package.
const c_root = "../c";

/// Every target compiles all of these: each leaves itself out where it does not apply.
const c_sources = [_][]const u8{
    "address.c",
    "allocator.c",
    "client.c",
    "clock.c",
    "errors.c",
    "http_attempts.c",
    "http_connection.c",
    "http_endpoint.c",
    "http_response.c",
    "interrupt.c",
    "text.c",
    "transport_host.c",
    "transport_http.c",
    "transport_none.c",
    "wire.c",
};

const kit_sources = [_][]const u8{ "clock.c", "control.c", "history.c", "mocks.c" };

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const optimize = b.standardOptimizeOption(.{});
    const curl = b.option(bool, "curl", "Link libcurl for HTTP (default: true; never on wasm)");

    const module = b.addModule("wasmkeep", .{
        .root_source_file = b.path("src/wasmkeep.zig"),
        .target = target,
        .optimize = optimize,
        .link_libc = true,
    });
    module.addCSourceFiles(.{
        .root = b.path(c_root ++ "/src"),
        .files = &c_sources,
        .flags = &.{"-std=c11"},
    });
    module.addCMacro("WK_WORKFLOW_PREFIX", @import("src/c.zig").symbol_prefix);
    if ((curl orelse true) and !target.result.cpu.arch.isWasm()) {
        module.linkSystemLibrary("curl", .{});
    } else {
        module.addCMacro("WK_WORKFLOW_NO_CURL", "1");
    }

    // Only a program that imports the kit needs Jansson.
    const kit = b.addModule("wasmkeep_test", .{
        .root_source_file = b.path("testkit/wasmkeep_test.zig"),
        .target = target,
        .optimize = optimize,
        .link_libc = true,
        .imports = &.{.{ .name = "wasmkeep", .module = module }},
    });
    kit.addCSourceFiles(.{
        .root = b.path(c_root ++ "/testkit/src"),
        .files = &kit_sources,
        .flags = &.{"-std=c11"},
    });
    kit.addIncludePath(b.path(c_root ++ "/include"));
    kit.addIncludePath(b.path(c_root ++ "/testkit/include"));
    kit.linkSystemLibrary("curl", .{});
    kit.linkSystemLibrary("jansson", .{});
}
