;; Sets PYTHONHASHSEED=0 before the component's Python starts, so that a set of strings has the same
;; order in every build and a rebuilt workflow replays old records.
;;
;; componentize-py passes no such variable on. It does link every shared library that it finds
;; beside the sources, and runs its constructor first.
(module
  (@dylink.0 (mem-info (memory 17 0)) (needed "libc.so"))
  (import "env" "memory" (memory 1))
  (import "env" "__memory_base" (global $base i32))
  (import "env" "setenv" (func $setenv (param i32 i32 i32) (result i32)))
  (data (global.get $base) "PYTHONHASHSEED\000\00")
  (func (export "__wasm_call_ctors")
    (drop (call $setenv
      (global.get $base)
      (i32.add (global.get $base) (i32.const 15))
      (i32.const 1)))))
