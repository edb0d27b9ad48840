const std = @import("std");

pub fn build(b: *std.Build) void {
    const target = b.resolveTargetQuery(.{ .cpu_arch = .wasm32, .os_tag = .wasi });
    const optimize: std.builtin.OptimizeMode = .ReleaseSmall;
    const wkflow = b.dependency("wkflow", .{ .target = target, .optimize = optimize });

    const core = b.addExecutable(.{
        .name = "core",
        .root_module = b.createModule(.{
            .root_source_file = b.path("checkout.zig"),
            .target = target,
            .optimize = optimize,
            .imports = &.{.{ .name = "wasmkeep", .module = wkflow.module("wasmkeep") }},
        }),
    });
    core.wasi_exec_model = .reactor;
    core.root_module.addCSourceFile(.{ .file = b.path("../bindings/actor.c") });
    b.installArtifact(core);
}
