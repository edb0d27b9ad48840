//! Prints a C file that compiles only if src/c.zig agrees with the header: in the size and
//! alignment of each type, the offset and type of each field, the value of each enumerator and the
//! signature of each function. It goes by reflection, so a new declaration needs no listing here.

const std = @import("std");
const c = @import("c");
const reflection = @import("reflection.zig");
const print = std.fmt.comptimePrint;

pub fn main(init: std.process.Init) !void {
    try std.Io.File.stdout().writeStreamingAll(init.io, comptime assertions());
}

fn assertions() []const u8 {
    @setEvalBranchQuota(10_000_000);
    // The numbers are this target's. On another, the same types in the same order must do.
    var text: []const u8 = print(
        \\#include <wasmkeep_workflow.h>
        \\#pragma clang diagnostic error "-Wswitch"
        \\#define HOLDS(claim) _Static_assert(claim, #claim)
        \\#define LAYOUT(claim) HOLDS(sizeof(void *) != {d} || claim)
        \\#define HAS_TYPE(value, type) HOLDS(_Generic(&value, __typeof__(type) *: 1, default: 0))
        \\HOLDS(WK_WORKFLOW_FOREVER == {d}u);
        \\
    , .{ @sizeOf(usize), c.forever });
    for (reflection.declarationNames(c)) |name| {
        const T = @field(c, name);
        if (@TypeOf(T) == type and T != c.signatures) text = text ++ typeAssertions(T);
    }
    for (reflection.declarationNames(c.signatures)) |name| {
        const Function = @field(c.signatures, name);
        text = text ++ print("HAS_TYPE(wk_workflow_{s}, {s});\n", .{ name, spell(Function) });
    }
    return text;
}

fn typeAssertions(comptime T: type) []const u8 {
    const layout = print(
        "LAYOUT(sizeof({0s}) == {1d});\nLAYOUT(_Alignof({0s}) == {2d});\n",
        .{ spell(T), @sizeOf(T), @alignOf(T) },
    );
    return layout ++ if (@typeInfo(T) == .@"enum") enumAssertions(T) else fieldAssertions(T);
}

fn fieldAssertions(comptime T: type) []const u8 {
    var text: []const u8 = "";
    for (std.meta.fieldNames(T)) |field| text = text ++ print(
        "LAYOUT(offsetof({0s}, {1s}) == {2d});\nHAS_TYPE((({0s} *)0)->{1s}, {3s});\n",
        .{ spell(T), field, @offsetOf(T, field), spell(@FieldType(T, field)) },
    );
    return text;
}

/// A switch over the enumerators, so that -Wswitch finds one that only the header has.
fn enumAssertions(comptime T: type) []const u8 {
    var cases: []const u8 = "";
    for (std.meta.fieldNames(T)) |tag| {
        var upper: [tag.len]u8 = undefined;
        cases = cases ++ print(
            "case WK_WORKFLOW_{0s}: {{ HOLDS(WK_WORKFLOW_{0s} == {1d}); }}\n",
            .{ std.ascii.upperString(&upper, tag), @intFromEnum(@field(T, tag)) },
        );
    }
    return print(
        "void all_{0s}({0s} value) {{ switch (value) {{\n{1s}}} }}\n",
        .{ spell(T), cases },
    );
}

/// The C type that a Zig type stands for.
fn spell(comptime T: type) []const u8 {
    return switch (T) {
        void, anyopaque => "void",
        bool => "bool",
        u8 => "char",
        u16, u32, u64 => print("uint{d}_t", .{@bitSizeOf(T)}),
        c_int => "int",
        usize => "size_t",
        c.Bytes => "wk_bytes",
        c.Client => "wk_workflow",
        else => switch (@typeInfo(T)) {
            .optional => |optional| spell(optional.child),
            .array => |array| print("{s}[{d}]", .{ spell(array.child), array.len }),
            .pointer => |pointer| if (@typeInfo(pointer.child) == .@"fn")
                "__typeof__(" ++ spell(pointer.child) ++ ") *"
            else
                spell(pointer.child) ++ if (reflection.pointsToConst(T)) " const *" else " *",
            .@"fn" => |function| {
                var list: []const u8 = "";
                for (reflection.parameterTypes(T)) |Parameter| {
                    list = list ++ "," ++ spell(Parameter);
                }
                return spell(function.return_type.?) ++ "(" ++ list[1..] ++ ")";
            },
            else => {
                var name: []const u8 = "wk_workflow";
                for (@typeName(T)["c.".len..]) |letter| {
                    if (std.ascii.isUpper(letter)) name = name ++ "_";
                    name = name ++ [_]u8{std.ascii.toLower(letter)};
                }
                return name;
            },
        },
    };
}
