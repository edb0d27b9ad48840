//! `zig build` here runs the tests that need no server, and `zig build kit` those that need one.

const std = @import("std");

pub fn build(b: *std.Build) void {
    const with_curl = b.dependency("wkflow", .{});
    addTests(b.default_step, "offline_test.zig", b.dependency("wkflow", .{ .curl = false }));
    addTests(b.default_step, "transport_http_test.zig", with_curl);
    addTests(b.step("kit", "Test the kit against a runner"), "testkit_test.zig", with_curl);
    addHeaderCheck(b);
}

fn addTests(step: *std.Build.Step, root: []const u8, wkflow: *std.Build.Dependency) void {
    const b = step.owner;
    const tests = b.addTest(.{ .root_module = b.createModule(.{
        .root_source_file = b.path(root),
        .target = b.graph.host,
        .imports = &.{.{ .name = "wasmkeep", .module = wkflow.module("wasmkeep") }},
    }) });
    const run = b.addRunArtifact(tests);
    if (step != b.default_step) {
        tests.root_module.addImport("wasmkeep_test", wkflow.module("wasmkeep_test"));
        run.has_side_effects = true;
    }
    step.dependOn(&run.step);
}

/// Compiles what header_check.zig prints: natively, and where size_t is not uint64_t.
fn addHeaderCheck(b: *std.Build) void {
    const printer = b.addExecutable(.{ .name = "header_check", .root_module = b.createModule(.{
        .root_source_file = b.path("header_check.zig"),
        .target = b.graph.host,
    }) });
    printer.root_module.addAnonymousImport("c", .{ .root_source_file = b.path("../src/c.zig") });
    const assertions = b.addRunArtifact(printer).captureStdOut(.{ .basename = "assertions.c" });
    const install = b.addInstallFile(assertions, "assertions.c");
    b.step("assertions", "Install the header check's C file").dependOn(&install.step);

    const wasm = b.resolveTargetQuery(.{ .cpu_arch = .wasm32, .os_tag = .wasi });
    for ([_]std.Build.ResolvedTarget{ b.graph.host, wasm }) |target| {
        const module = b.createModule(.{ .target = target, .link_libc = true });
        module.addIncludePath(b.path("../../c/include/wkflow"));
        module.addCSourceFile(.{ .file = assertions, .flags = &.{"-std=c11"} });
        const object = b.addObject(.{ .name = "assertions", .root_module = module });
        b.default_step.dependOn(&object.step);
    }
}
