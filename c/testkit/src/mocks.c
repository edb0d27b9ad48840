/* Stubs and mocks. */
#include "control.h"

#include <stdarg.h>
#include <stdlib.h>

/* Posts the object that `format` and the arguments describe, as json_pack reads them. */
static bool post(wk_test_runner *runner, const char *path, const char *format, ...) {
    json_error_t problem;
    va_list arguments;
    va_start(arguments, format);
    json_t *request = json_vpack_ex(&problem, 0, format, arguments);
    va_end(arguments);
    if (!request)
        return wk_test_fail_(runner, "POST %s: %s", path, problem.text);
    char *text = wk_test_allocated_(json_dumps(request, JSON_COMPACT));
    json_decref(request);
    bool is_done = wk_test_control(runner, "POST", path, text, NULL);
    free(text);
    return is_done;
}

static json_t *parse(wk_test_runner *runner, const char *what, const char *text) {
    json_error_t problem;
    json_t *value =
        json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        wk_test_fail_(runner, "%s is not JSON: line %d, column %d: %s", what, problem.line,
                      problem.column, problem.text);
    return value;
}

bool wk_test_stub(wk_test_runner *runner, const char *class_name, const char *instructions) {
    json_t *workflow = parse(runner, "the stub", instructions);
    return workflow &&
           post(runner, "/stubs", "{s:s, s:o}", "class", class_name, "workflow", workflow);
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
    bool is_done = post(runner, "/mocks", MOCK "s:s, s:{s:s}}", OF("step", target), "name", name,
                        "result", "hex", hex);
    free(hex);
    return is_done;
}

bool wk_test_mock_step_json(wk_test_runner *runner, const char *target, const char *name,
                            const char *result) {
    json_t *value = parse(runner, "the result", result);
    return value && post(runner, "/mocks", MOCK "s:s, s:{s:o}}", OF("step", target), "name", name,
                         "result", "json", value);
}

bool wk_test_fail_step(wk_test_runner *runner, const char *target, const char *name,
                       const char *message, uint32_t times) {
    return post(runner, "/mocks", MOCK "s:s, s:s, s:I}", OF("fail-step", target), "name", name,
                "error", message, "times", (json_int_t)times);
}

bool wk_test_lose_reply(wk_test_runner *runner, const char *target, const char *operation,
                        uint32_t times) {
    return post(runner, "/mocks", MOCK "s:s, s:I}", OF("lose-reply", target), "operation",
                operation, "times", (json_int_t)times);
}
