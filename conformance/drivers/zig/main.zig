//! The conformance driver of the Zig client (docs/conformance.md).
//! Built for wasm32-wasi, it leaves its calls to the host and has no threads.

const std = @import("std");
const workflow = @import("wasmkeep").workflow;
const protocol = @import("protocol.zig");
const Allocator = std.mem.Allocator;
const Writer = std.Io.Writer;

const is_native = !@import("builtin").cpu.arch.isWasm();
const gpa = std.heap.c_allocator;

const greeting =
    \\{"protocol":1,"features":["wait","result","extensions","raw",
++
    \\"exact-numbers","exact-messages","short-messages"
++ (if (is_native)
    \\,"http","ca-file","proxy","host-port","threads"
else
    "") ++ "]}\n";

pub fn main(init: std.process.Init) !void {
    var in_buffer: [64 * 1024]u8 = undefined;
    var out_buffer: [64 * 1024]u8 = undefined;
    var stdin = std.Io.File.stdin().readerStreaming(init.io, &in_buffer);
    var stdout = std.Io.File.stdout().writerStreaming(init.io, &out_buffer);
    const out = &stdout.interface;

    var session: Session = .{};
    defer session.close();
    try out.writeAll(greeting);
    while (true) {
        try out.flush();
        var arena: std.heap.ArenaAllocator = .init(gpa);
        defer arena.deinit();
        var line = try readLine(&stdin.interface) orelse return;
        defer line.deinit(gpa);
        try session.serve(arena.allocator(), .{ .line = line.items }, out);
    }
}

/// Null at the end of the input.
fn readLine(in: *std.Io.Reader) !?std.ArrayList(u8) {
    var line: std.ArrayList(u8) = .empty;
    while (in.peekGreedy(1)) |chunk| {
        const end = protocol.find(chunk, '\n');
        const len = if (end) |index| index + 1 else chunk.len;
        try line.appendSlice(gpa, chunk[0..len]);
        in.toss(len);
        if (end != null) return line;
    } else |err| {
        line.deinit(gpa);
        return if (err == error.EndOfStream) null else err;
    }
}

/// The client of the latest `open`, and what it borrows.
const Session = struct {
    client: ?workflow.Client = null,
    http: ?workflow.HttpTransport = null,

    fn serve(session: *Session, arena: Allocator, request: protocol.Request, out: *Writer) !void {
        const op = request.text("op").?;
        if (std.mem.eql(u8, op, "open")) return session.open(arena, request, out);
        const client = session.client orelse return error.NotOpen;
        if (is_native and std.mem.eql(u8, op, "statuses")) {
            return statuses(client, arena, request.text("ids").?, out);
        }
        return protocol.perform(client, arena, request, out);
    }

    fn open(session: *Session, arena: Allocator, request: protocol.Request, out: *Writer) !void {
        session.close();
        if (is_native) {
            var options: workflow.HttpTransport.Options = .{
                .url = try request.bytes(arena, "url"),
                .token = try request.bytes(arena, "token"),
                .ca_file = try request.bytes(arena, "ca_file"),
            };
            if (try request.number(u32, "retries")) |retries| options.retries = retries;
            session.http = workflow.HttpTransport.init(options) catch {
                const rejected = "{{\"result\":\"rejected\",\"message\":\"{x}\"}}\n";
                return out.print(rejected, .{workflow.lastError()});
            };
        }
        var client: workflow.Client = .init((try request.bytes(gpa, "class")).?);
        if (session.http) |http| client.transport = http.transport();
        if (try request.number(u64, "timeout_ms")) |timeout_ms| client.timeout_ms = timeout_ms;
        session.client = client;
        try protocol.writeOk(out);
    }

    fn close(session: *Session) void {
        if (session.client) |client| gpa.free(client.class_name);
        if (session.http) |http| http.deinit();
        session.* = .{};
    }
};

/// Asks for each status on a thread of its own, all at once.
fn statuses(client: workflow.Client, arena: Allocator, ids: []const u8, out: *Writer) !void {
    const Job = struct {
        thread: std.Thread,
        reply: Writer.Allocating,

        fn run(job: *@This(), shared: workflow.Client, id: []const u8) void {
            protocol.reply(&job.reply.writer, shared.status(id)) catch @panic("out of memory");
        }
    };
    const jobs = try arena.alloc(Job, std.mem.count(u8, ids, ",") + 1);
    var hex_ids = std.mem.splitScalar(u8, ids, ',');
    for (jobs) |*job| {
        const id = try protocol.decodeHex(arena, hex_ids.next().?);
        job.reply = .init(gpa);
        job.thread = try .spawn(.{}, Job.run, .{ job, client, id });
    }
    for (jobs) |*job| {
        job.thread.join();
        defer job.reply.deinit();
        try out.writeAll(job.reply.written());
    }
}
