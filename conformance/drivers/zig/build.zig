const std = @import("std");

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const optimize = b.standardOptimizeOption(.{});
    const wkflow = b.dependency("wkflow", .{ .target = target, .optimize = optimize });
    b.installArtifact(b.addExecutable(.{
        .name = "driver",
        .root_module = b.createModule(.{
            .root_source_file = b.path("main.zig"),
            .target = target,
            .optimize = optimize,
            .imports = &.{.{ .name = "wasmkeep", .module = wkflow.module("wasmkeep") }},
        }),
    }));
}
