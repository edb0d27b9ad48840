//! The call: the one seam between a client and the world.

const std = @import("std");
const c = @import("c.zig");
const Allocator = std.mem.Allocator;
const ArenaAllocator = std.heap.ArenaAllocator;

/// Anything that makes a call. It is a handle that owns nothing.
pub const Transport = struct {
    /// Private.
    raw: c.Transport,

    /// One call to one instance. Its slices are valid during the call.
    pub const Request = struct {
        /// "class/id": checked, and not encoded in any way.
        address: [:0]const u8,
        method: [:0]const u8,
        /// The path at the instance, with its query.
        path: [:0]const u8,
        body: []const u8,
        /// The time for the whole call, retries included.
        timeout_ms: u64,
        /// False for an event with no key: never resend one that may have arrived.
        repeatable: bool,
    };

    /// How a call ended.
    pub const Outcome = union(enum) {
        answer: Answer,
        call_error: CallError,
    };

    /// What the instance, or its host, answered.
    pub const Answer = struct {
        status: u16,
        body: []const u8 = "",
        /// The host sent Retry-After. With status 429 or 503, that keeps a wait going.
        has_retry_after: bool = false,
    };

    /// Why there was no answer.
    pub const CallError = struct {
        kind: Kind,
        /// Shown in the message of `invalid_address` and `failed`.
        detail: []const u8 = "",
        /// No attempt can have reached the instance. Null: true for `invalid_address` and
        /// `reentrant` alone.
        undelivered: ?bool = null,
        /// For `timeout` and `failed`: trying again is useless, so a wait ends at once.
        permanent: bool = false,

        pub const Kind = enum { invalid_address, reentrant, too_large, timeout, failed };
    };

    /// Makes a transport of a pointer to any type that has
    ///
    ///     pub fn call(self: *T, arena: Allocator, request: Request) !Outcome
    ///
    /// which runs on the thread of the operation. The outcome's slices must outlive that function:
    /// put them in `arena`, which is freed once the client has read them. An error that it returns
    /// is the call error `failed`, with the error's name, and may have reached the instance.
    ///
    /// What `pointer` points to must outlive the operations that use it.
    pub fn init(pointer: anytype) Transport {
        const Pointer = @TypeOf(pointer);
        if (@typeInfo(Pointer) != .pointer) {
            @compileError("Transport.init takes a pointer, not " ++ @typeName(Pointer));
        }
        return .{ .raw = .{ .call = Callback(Pointer).call, .user = @constCast(pointer) } };
    }

    /// Makes one call, so that a transport can wrap another. The outcome's slices are in `arena`.
    /// `error.OutOfMemory` comes after the call was made.
    pub fn call(transport: Transport, arena: Allocator, request: Request) Allocator.Error!Outcome {
        var answer: c.Answer = .{};
        transport.raw.call.?(transport.raw.user, &.{
            .address = request.address,
            .method = request.method,
            .path = request.path,
            .body = .of(request.body),
            .timeout_ms = @max(request.timeout_ms, 1),
            .repeatable = request.repeatable,
        }, &answer);
        defer if (answer.release) |release| release(answer.owner);
        return outcomeOf(answer, try arena.dupe(u8, answer.body.slice()));
    }
};

/// The C callback for a Zig transport. Each call has an arena, which C releases with the answer.
fn Callback(comptime Pointer: type) type {
    return struct {
        fn call(user: ?*anyopaque, request: *const c.Request, answer: *c.Answer) callconv(.c) void {
            const arena = std.heap.c_allocator.create(ArenaAllocator) catch {
                answer.* = answerOf(out_of_memory);
                return;
            };
            arena.* = .init(std.heap.c_allocator);

            const self: Pointer = @ptrCast(@alignCast(user));
            const outcome: anyerror!Transport.Outcome = self.call(arena.allocator(), .{
                .address = std.mem.span(request.address),
                .method = std.mem.span(request.method),
                .path = std.mem.span(request.path),
                .body = request.body.slice(),
                .timeout_ms = request.timeout_ms,
                .repeatable = request.repeatable,
            });
            answer.* = answerOf(outcome catch |err| .{
                .call_error = .{ .kind = .failed, .detail = @errorName(err) },
            });
            answer.release = releaseArena;
            answer.owner = arena;
        }
    };
}

const out_of_memory: Transport.Outcome = .{ .call_error = .{
    .kind = .failed,
    .detail = "out of memory",
    .undelivered = true,
    .permanent = true,
} };

fn releaseArena(owner: ?*anyopaque) callconv(.c) void {
    const arena: *ArenaAllocator = @ptrCast(@alignCast(owner));
    arena.deinit();
    std.heap.c_allocator.destroy(arena);
}

fn answerOf(outcome: Transport.Outcome) c.Answer {
    return switch (outcome) {
        .answer => |answer| .{
            .status = answer.status,
            .has_retry_after = answer.has_retry_after,
            .body = .of(answer.body),
        },
        .call_error => |failure| .{
            .outcome = switch (failure.kind) {
                inline else => |kind| @field(c.Outcome, "call_" ++ @tagName(kind)),
            },
            .undelivered = failure.undelivered orelse
                (failure.kind == .invalid_address or failure.kind == .reentrant),
            .permanent = failure.permanent,
            .body = .of(failure.detail),
        },
    };
}

fn outcomeOf(answer: c.Answer, body: []const u8) Transport.Outcome {
    return switch (answer.outcome) {
        .answered => .{ .answer = .{
            .status = answer.status,
            .body = body,
            .has_retry_after = answer.has_retry_after,
        } },
        inline else => |outcome| .{ .call_error = .{
            .kind = @field(Transport.CallError.Kind, @tagName(outcome)["call_".len..]),
            .detail = body,
            .undelivered = answer.undelivered,
            .permanent = answer.permanent,
        } },
    };
}
