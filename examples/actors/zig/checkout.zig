//! The functions of checkout.wit.

const workflow = @import("wasmkeep").workflow;

const orders = workflow.Client.init("orders");

pub fn place(id: []const u8, input: []const u8) workflow.Error!workflow.State {
    var status = try orders.start(id, input);
    defer status.deinit();
    return status.state;
}

pub fn approve(id: []const u8) workflow.Error!workflow.State {
    try orders.sendEvent(id, "approved", "");
    // This actor handles nothing else while it waits, so the wait is short.
    var waited = try orders.wait(id, .{ .timeout_ms = 2000 });
    defer waited.status.deinit();
    return waited.status.state;
}
