//! The module `wasmkeep`: `const wk = @import("wasmkeep");`, then `wk.workflow`.

/// The client for WasmKeep's durable workflows.
///
///     const orders = wk.workflow.Client.init("orders");
///     const status = try orders.start("o-17", "item=tea");
///     defer status.deinit();
pub const workflow = struct {
    pub const Client = @import("client.zig").Client;

    pub const State = @import("wire.zig").State;
    pub const Status = @import("wire.zig").Status;

    pub const Error = @import("errors.zig").Error;
    pub const Diagnostics = @import("errors.zig").Diagnostics;
    pub const lastError = @import("errors.zig").lastError;
    pub const lastStatus = @import("errors.zig").lastStatus;
    pub const lastUndelivered = @import("errors.zig").lastUndelivered;

    pub const Transport = @import("call.zig").Transport;
    pub const HttpTransport = @import("transport_http.zig").HttpTransport;
};
