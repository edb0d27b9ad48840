const std = @import("std");

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const optimize = b.standardOptimizeOption(.{});

    const exe = b.addExecutable(.{
        .name = "order",
        .root_module = b.createModule(.{
            .root_source_file = b.path("src/main.zig"),
            .target = target,
            .optimize = optimize,
        }),
    });
    const wkflow = b.dependency("wkflow", .{ .target = target, .optimize = optimize });
    exe.root_module.addImport("wasmkeep", wkflow.module("wasmkeep"));
    b.installArtifact(exe);

    b.step("run", "Take one order through").dependOn(&b.addRunArtifact(exe).step);
}
