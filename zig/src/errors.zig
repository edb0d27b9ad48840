//! The four errors, and the details of one.

const std = @import("std");
const c = @import("c.zig");

/// There are four kinds of failure, and there will never be a fifth.
pub const Error = error{
    /// There is no such instance.
    Unknown,
    /// An event was sent to an instance that has finished.
    Finished,
    /// There was no answer. See `Diagnostics.undelivered`.
    Call,
    /// Any other answer. See `Diagnostics.status`.
    Refused,
};

/// The details of a failure. An operation that is given one overwrites it if it fails. It owns
/// nothing.
pub const Diagnostics = struct {
    /// The status of the answer after `error.Refused`, else 0.
    status: u16 = 0,
    /// After `error.Call`: the request cannot have reached the instance. Without this, an event
    /// may or may not have been recorded.
    undelivered: bool = false,
    /// Private.
    raw: @FieldType(c.Error, "message") = @splat(0),

    /// UTF-8, at most 511 bytes, and empty before any failure.
    pub fn message(diagnostics: *const Diagnostics) [:0]const u8 {
        return std.mem.span(@as([*:0]const u8, @ptrCast(&diagnostics.raw)));
    }
};

threadlocal var last: Diagnostics = .{};

/// The message of this thread's last failure. Its next failure overwrites it; a success does not.
pub fn lastError() [:0]const u8 {
    return last.message();
}

/// The `Diagnostics.status` of this thread's last failure.
pub fn lastStatus() u16 {
    return last.status;
}

/// The `Diagnostics.undelivered` of this thread's last failure.
pub fn lastUndelivered() bool {
    return last.undelivered;
}

/// Makes `failure` this thread's last, and the caller's. The C client is never handed either to
/// fill in, because an argument or a transport's detail may be the message that it holds.
pub fn record(failure: *const c.Error, diagnostics: ?*Diagnostics) Error {
    last = .{
        .status = failure.status,
        .undelivered = failure.undelivered,
        .raw = failure.message,
    };
    if (diagnostics) |given| given.* = last;
    return switch (failure.kind) {
        .ok => unreachable,
        .unknown => error.Unknown,
        .finished => error.Finished,
        .call => error.Call,
        .refused => error.Refused,
    };
}

/// Running out of memory, for a function that takes no allocator and so has only the four errors.
pub fn outOfMemory(undelivered: bool, diagnostics: ?*Diagnostics) Error {
    const message = "out of memory";
    var failure: c.Error = .{ .kind = .call, .undelivered = undelivered };
    @memcpy(failure.message[0..message.len], message);
    return record(&failure, diagnostics);
}
