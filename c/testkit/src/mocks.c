/* Stubs and mocks. */
#include "control.h"

#include <stdarg.h>
#include <stdlib.h>

/* Posts the object that `format` and the arguments describe, as json_pack reads them. `more` is
 * empty, or further members as JSON text with a comma before each. */
static bool post(wk_test_runner *runner, const char *path, const char *more, const char *format,
                 ...) {
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    json_t *request = json_vpack_ex(&problem, 0, format, arguments);
    va_end(arguments);
    if (!request)
        return wk_test_fail_(runner, "POST %s: %s", path, problem.text);
    char *members = wk_test_allocated_(json_dumps(request, JSON_COMPACT | JSON_EMBED));
    json_decref(request);
    char *text = wk_test_format_("{%s%s}", members, more);
    free(members);
    bool is_done = wk_test_control(runner, "POST", path, text, NULL);
    free(text);
    return is_done;
}

/* The caller's JSON is checked, and then sent as it is: Jansson holds no integer past 2^63-1. */
static bool is_json(wk_test_runner *runner, const char *what, const char *text) {
    size_t flags = JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    json_error_t problem;
    json_t *value = json_loads(text, flags | JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        return wk_test_fail_(runner, "%s is not JSON: line %d, column %d: %s", what, problem.line,
                             problem.column, problem.text);
    json_decref(value);
    return true;
}

bool wk_test_stub(wk_test_runner *runner, const char *class_name, const char *instructions) {
    if (!is_json(runner, "the stub", instructions))
        return false;
    char *more = wk_test_format_(",\"workflow\":%s", instructions);
    bool is_done = post(runner, "/stubs", more, "{s:s}", "class", class_name);
    free(more);
    return is_done;
}

/* The start of every mock's format, and its arguments. A null id means the whole class. */
#define MOCK "{s:s, s:s%, s:s?, "
#define OF(kind, target) "kind", kind, "class", target, strcspn(target, "/"), "id", id_in(target)

static const char *id_in(const char *target) {
    const char *slash = strchr(target, '/');
    return slash ? slash + 1 : NULL;
}

bool wk_test_mock_step(wk_test_runner *runner, const char *target, const char *name,
                       wk_bytes result) {
    static const char digits[] = "0123456789abcdef";
    size_t len = result.ptr ? result.len : 0;
    char *hex = wk_test_allocated_(calloc(len + 1, 2));
    for (size_t i = 0; i < len; i++) {
        hex[2 * i] = digits[(unsigned char)result.ptr[i] >> 4];
        hex[2 * i + 1] = digits[result.ptr[i] & 15];
    }
    bool is_done = post(runner, "/mocks", "", MOCK "s:s, s:{s:s}}", OF("step", target), "name",
                        name, "result", "hex", hex);
    free(hex);
    return is_done;
}

bool wk_test_mock_step_json(wk_test_runner *runner, const char *target, const char *name,
                            const char *result) {
    if (!is_json(runner, "the result", result))
        return false;
    char *more = wk_test_format_(",\"result\":{\"json\":%s}", result);
    bool is_done = post(runner, "/mocks", more, MOCK "s:s}", OF("step", target), "name", name);
    free(more);
    return is_done;
}

bool wk_test_fail_step(wk_test_runner *runner, const char *target, const char *name,
                       const char *message, uint32_t times) {
    return post(runner, "/mocks", "", MOCK "s:s, s:s, s:I}", OF("fail-step", target), "name", name,
                "error", message, "times", (json_int_t)times);
}

bool wk_test_lose_reply(wk_test_runner *runner, const char *target, const char *operation,
                        uint32_t times) {
    return post(runner, "/mocks", "", MOCK "s:s, s:I}", OF("lose-reply", target), "operation",
                operation, "times", (json_int_t)times);
}
