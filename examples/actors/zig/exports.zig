//! The exports of checkout.wit, by the canonical ABI. An SDK or a generator writes such a file.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;
const checkout = @import("checkout.zig");

/// result<string, string>. The host copies it, and its text, before the next call.
const Result = extern struct { is_error: bool, ptr: [*]const u8, len: usize };

var returned: Result = undefined;

fn resultOf(outcome: workflow.Error!workflow.State) *const Result {
    const text = if (outcome) |state| @tagName(state) else |_| workflow.lastError();
    returned = .{ .is_error = std.meta.isError(outcome), .ptr = text.ptr, .len = text.len };
    return &returned;
}

/// An argument is ours to free. An empty one has no block.
fn freeArgument(ptr: [*]u8, len: usize) void {
    if (len > 0) std.c.free(ptr);
}

export fn place(id: [*]u8, id_len: usize, input: [*]u8, input_len: usize) *const Result {
    defer freeArgument(id, id_len);
    defer freeArgument(input, input_len);
    return resultOf(checkout.place(id[0..id_len], input[0..input_len]));
}

export fn approve(id: [*]u8, id_len: usize) *const Result {
    defer freeArgument(id, id_len);
    return resultOf(checkout.approve(id[0..id_len]));
}
