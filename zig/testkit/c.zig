//! What the wrapper uses of wasmkeep_test.h, which says who owns each pointer.

pub const String = [*:0]const u8;

pub const Bytes = extern struct { ptr: [*]const u8, len: usize };

pub const Runner = extern struct {
    url: ?String,
    token: ?String,
    return_errors: bool = true,
    @"error": [512]u8 = @splat(0),
};

pub const Failure = extern struct {
    attempt: u64,
    started_at: u64,
    ended_at: u64,
    @"error": String,
};

pub const Position = extern struct {
    kind: String,
    name: String,
    state: String,
    reached_at: u64,
    ended_at: u64,
    wake_at: u64,
    attempts: u64,
    has_result: bool,
    is_json: bool,
    result: Bytes,
    @"error": String,
    child: String,
    failures: [*]const Failure,
    failure_count: usize,
};

pub const Event = extern struct {
    name: String,
    payload: Bytes,
    received_at: u64,
    taken_by: i64,
};

pub const History = extern struct {
    state: enum(c_uint) { running, waiting, completed, failed, cancelled },
    input: Bytes,
    output: Bytes,
    @"error": String,
    created_at: u64,
    updated_at: u64,
    wake_at: u64,
    waiting_for: String,
    parent: String,
    positions: [*]const Position,
    position_count: usize,
    events: [*]const Event,
    event_count: usize,
};

pub extern fn wk_test_now(*Runner, now: *u64) bool;
pub extern fn wk_test_advance(*Runner, ms: u64) bool;
pub extern fn wk_test_advance_to_next(*Runner, moved: *bool) bool;
pub extern fn wk_test_stub(*Runner, class_name: String, instructions: String) bool;
pub extern fn wk_test_mock_step(*Runner, target: String, name: String, result: Bytes) bool;
pub extern fn wk_test_mock_step_json(*Runner, target: String, name: String, result: String) bool;
pub extern fn wk_test_fail_step(*Runner, String, name: String, message: String, times: u32) bool;
pub extern fn wk_test_lose_reply(*Runner, target: String, operation: String, times: u32) bool;
pub extern fn wk_test_get_history(*Runner, class_name: String, id: String) ?*History;
pub extern fn wk_test_history_free(*History) void;
pub extern fn wk_test_control(*Runner, String, path: String, String, answer: *[*:0]u8) bool;
