//! The reflection that differs between Zig 0.16 and 0.17.

const std = @import("std");

/// The names of a container's public declarations, in order.
pub fn declarationNames(comptime T: type) []const []const u8 {
    var names: []const []const u8 = &.{};
    for (std.meta.declarations(T)) |declaration| {
        const name = if (@TypeOf(declaration) == [:0]const u8) declaration else declaration.name;
        names = names ++ [_][]const u8{name};
    }
    return names;
}

pub fn parameterTypes(comptime Function: type) []const type {
    const Arguments = std.meta.ArgsTuple(Function);
    var types: []const type = &.{};
    for (std.meta.fieldNames(Arguments)) |name| {
        types = types ++ [_]type{@FieldType(Arguments, name)};
    }
    return types;
}

pub fn pointsToConst(comptime Pointer: type) bool {
    const info = @typeInfo(Pointer).pointer;
    return if (@hasField(@TypeOf(info), "is_const")) info.is_const else info.attrs.@"const";
}
