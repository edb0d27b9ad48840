//! Holds the declarations and fields of a type against a list of them.

const std = @import("std");
const reflection = @import("reflection.zig");
const Bytes = []const u8;

pub fn expectDeclarations(comptime T: type, comptime types: anytype) !void {
    const names = comptime reflection.declarationNames(T);
    try expectNames(names, @TypeOf(types));
    inline for (names) |name| {
        try std.testing.expectEqual(@field(types, name), @TypeOf(@field(T, name)));
    }
}

pub fn expectFields(comptime T: type, comptime types: anytype) !void {
    const names = comptime std.meta.fieldNames(T);
    try expectNames(names, @TypeOf(types));
    inline for (names) |name| try std.testing.expectEqual(@field(types, name), @FieldType(T, name));
}

/// Expects `names` to be those of the fields of `Expected`.
pub fn expectNames(names: []const Bytes, comptime Expected: type) !void {
    try std.testing.expectEqualDeep(@as([]const Bytes, std.meta.fieldNames(Expected)), names);
}
