//! The four errors, and what a thread remembers of its last one.

const std = @import("std");
const c = @import("c.zig");

/// There are four kinds of failure, and there will never be a fifth.
pub const Error = error{
    /// There is no such instance.
    Unknown,
    /// An event was sent to an instance that has finished.
    Finished,
    /// There was no answer, or no memory. See `lastUndelivered`.
    Call,
    /// Any other answer. See `lastStatus`.
    Refused,
};

threadlocal var last: c.Error = .{};

/// The message of this thread's last failure, or "" before any: UTF-8, at most 511 bytes.
/// The thread's next failure overwrites it; a success does not.
pub fn lastError() [:0]const u8 {
    const message: [*:0]const u8 = @ptrCast(&last.message);
    return std.mem.span(message);
}

/// The status of the answer if this thread's last failure was `error.Refused`, else 0.
pub fn lastStatus() u16 {
    return last.status;
}

/// Whether this thread's last failure was an `error.Call` that cannot have reached the instance.
/// After any other `error.Call`, an event may or may not have been recorded.
pub fn lastUndelivered() bool {
    return last.undelivered;
}

/// Makes `failure` this thread's last. The C client is never handed `last` itself to fill in,
/// because an argument or a transport's detail may be `lastError()`.
pub fn record(failure: *const c.Error) Error {
    last = failure.*;
    return switch (failure.kind) {
        .ok => unreachable,
        .unknown => error.Unknown,
        .finished => error.Finished,
        .call => error.Call,
        .refused => error.Refused,
    };
}

/// Records that the wrapper itself ran out of memory before anything was sent.
pub fn outOfMemory() Error {
    const message = "out of memory";
    var failure: c.Error = .{ .kind = .call, .undelivered = true };
    @memcpy(failure.message[0..message.len], message);
    return record(&failure);
}
