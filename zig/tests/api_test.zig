//! Pins the public API. A break must be made here too, on purpose.

const std = @import("std");
const wk = @import("wasmkeep");
const expectDeclarations = @import("pins.zig").expectDeclarations;
const expectFields = @import("pins.zig").expectFields;
const expectNames = @import("pins.zig").expectNames;
const workflow = wk.workflow;
const Client = workflow.Client;
const Error = workflow.Error;
const HttpTransport = workflow.HttpTransport;
const Status = workflow.Status;
const Transport = workflow.Transport;
const Allocator = std.mem.Allocator;
const Bytes = []const u8;
const AllocError = Client.AllocError;
const Diagnostics = workflow.Diagnostics;
const Options = Client.Options;

test "declarations" {
    try expectDeclarations(wk, .{ .workflow = type });
    try expectDeclarations(workflow, .{
        .Client = type,
        .State = type,
        .Status = type,
        .Error = type,
        .Diagnostics = type,
        .lastError = fn () [:0]const u8,
        .lastStatus = fn () u16,
        .lastUndelivered = fn () bool,
        .Transport = type,
        .HttpTransport = type,
    });
    try expectDeclarations(Client, .{
        .AllocError = type,
        .ResultError = type,
        .Options = type,
        .EventOptions = type,
        .WaitOptions = type,
        .WaitResult = type,
        .ResultOptions = type,
        .init = fn (Bytes) Client,
        .start = fn (Client, Bytes, Bytes) Error!Status,
        .startAlloc = fn (Client, Allocator, Bytes, Bytes, Options) AllocError!Status,
        .status = fn (Client, Bytes) Error!Status,
        .statusAlloc = fn (Client, Allocator, Bytes, Options) AllocError!Status,
        .sendEvent = fn (Client, Bytes, Bytes, Bytes) Error!void,
        .sendEventWith = fn (Client, Bytes, Bytes, Bytes, Client.EventOptions) Error!void,
        .cancel = fn (Client, Bytes) Error!Status,
        .cancelAlloc = fn (Client, Allocator, Bytes, Options) AllocError!Status,
        .wait = fn (Client, Bytes, Client.WaitOptions) Error!Client.WaitResult,
        .waitAlloc = fn (Client, Allocator, Bytes, Client.WaitOptions) AllocError!Client.WaitResult,
        .result = fn (Client, Allocator, Bytes, Client.ResultOptions) Client.ResultError![]u8,
        .progress = fn (Client, Allocator, Bytes, Options) AllocError!?[]u8,
    });
    try expectDeclarations(Diagnostics, .{ .message = fn (*const Diagnostics) [:0]const u8 });
    try expectDeclarations(workflow.State, .{ .isFinished = fn (workflow.State) bool });
    try expectDeclarations(Status, .{
        .waitingCount = fn (Status) usize,
        .waitingFor = fn (Status, usize) Bytes,
        .isHeld = fn (Status) bool,
        .deinit = fn (Status) void,
    });
    try expectDeclarations(Transport, .{
        .Request = type,
        .Outcome = type,
        .Answer = type,
        .CallError = type,
        .init = fn (anytype) Transport,
        .call = fn (Transport, Allocator, Transport.Request) Allocator.Error!Transport.Outcome,
    });
    try expectDeclarations(Transport.CallError, .{ .Kind = type });
    try expectDeclarations(HttpTransport, .{
        .Options = type,
        .init = fn (HttpTransport.Options) Error!HttpTransport,
        .deinit = fn (HttpTransport) void,
        .transport = fn (HttpTransport) Transport,
    });
}

test "fields" {
    try expectFields(Client, .{ .class_name = Bytes, .transport = ?Transport, .timeout_ms = ?u64 });
    try expectFields(Options, .{ .diagnostics = ?*Diagnostics });
    try expectFields(Client.EventOptions, .{ .key = ?Bytes, .diagnostics = ?*Diagnostics });
    try expectFields(Client.WaitOptions, .{
        .event = ?Bytes,
        .timeout_ms = ?u64,
        .diagnostics = ?*Diagnostics,
    });
    try expectFields(Client.ResultOptions, .{
        .timeout_ms = ?u64,
        .diagnostics = ?*Diagnostics,
        .last_status = ?*Status,
    });
    try expectFields(Diagnostics, .{ .status = u16, .undelivered = bool, .raw = [512]u8 });
    try expectFields(Client.WaitResult, .{ .status = Status, .reached = bool });
    try expectFields(Status, .{
        .state = workflow.State,
        .wake_at = ?u64,
        .output = ?Bytes,
        .failure = ?Bytes,
        .positions = u64,
        .raw = @FieldType(Status, "raw"),
    });
    try expectFields(Transport.Request, .{
        .address = [:0]const u8,
        .method = [:0]const u8,
        .path = [:0]const u8,
        .body = Bytes,
        .timeout_ms = u64,
        .repeatable = bool,
    });
    try expectFields(Transport.Outcome, .{
        .answer = Transport.Answer,
        .call_error = Transport.CallError,
    });
    try expectFields(Transport.Answer, .{ .status = u16, .body = Bytes, .has_retry_after = bool });
    try expectFields(Transport.CallError, .{
        .kind = Transport.CallError.Kind,
        .detail = Bytes,
        .undelivered = ?bool,
        .permanent = bool,
    });
    try expectFields(HttpTransport.Options, .{
        .url = ?Bytes,
        .token = ?Bytes,
        .ca_file = ?Bytes,
        .retries = u32,
        .diagnostics = ?*Diagnostics,
    });
}

test "the sets that programs switch over" {
    try std.testing.expect(Error == error{ Unknown, Finished, Call, Refused });
    try expectNames(
        std.meta.fieldNames(workflow.State),
        enum { running, waiting, completed, failed, cancelled },
    );
    try expectNames(
        std.meta.fieldNames(Transport.CallError.Kind),
        enum { invalid_address, reentrant, too_large, timeout, failed },
    );
}

test "defaults" {
    const expectEqualDeep = std.testing.expectEqualDeep;
    const orders = comptime Client.init("orders");
    try std.testing.expect(orders.transport == null and orders.timeout_ms == 30_000);
    try expectEqualDeep(
        Client.WaitOptions{ .event = null, .timeout_ms = 60_000 },
        Client.WaitOptions{},
    );
    try expectEqualDeep(
        HttpTransport.Options{ .url = null, .token = null, .ca_file = null, .retries = 2 },
        HttpTransport.Options{},
    );
}
