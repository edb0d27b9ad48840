//! The actor checkout/ID drives the order ID. It answers with the order's state, or why not.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;

const orders = workflow.Client.init("orders");

fn place(id: []const u8, input: []const u8) workflow.Error!workflow.State {
    var status = try orders.start(id, input);
    defer status.deinit();
    return status.state;
}

fn approve(id: []const u8) workflow.Error!workflow.State {
    try orders.sendEvent(id, "approved", "");
    // This actor handles nothing else while it waits, so the wait is short.
    var waited = try orders.wait(id, .{ .timeout_ms = 2000 });
    defer waited.status.deinit();
    return waited.status.state;
}

// These are the types of ../bindings/actor.h.
const Bytes = extern struct {
    ptr: [*]const u8,
    len: usize,

    fn slice(bytes: Bytes) []const u8 {
        return bytes.ptr[0..bytes.len];
    }
};
const Request = extern struct { name: Bytes, path: Bytes, body: Bytes };

export fn actor_answer(request: *const Request, text: *[*:0]const u8) u16 {
    const id, const path = .{ request.name.slice(), request.path.slice() };
    const outcome = if (std.mem.eql(u8, path, "/place"))
        place(id, request.body.slice())
    else if (std.mem.eql(u8, path, "/approve"))
        approve(id)
    else {
        text.* = "try /place or /approve";
        return 404;
    };
    const state = outcome catch {
        text.* = workflow.lastError();
        return 502;
    };
    text.* = @tagName(state);
    return 200;
}
