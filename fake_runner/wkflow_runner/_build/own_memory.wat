;; The module `own_memory`, whose `view` is the component's memory from address 4 on. A component's
;; Python has no ctypes, and `_guest.snapshot` has to write reference counts.
(module
  (@dylink.0 (mem-info (memory 80 2)) (needed "libpython3.14.so"))
  (import "env" "memory" (memory 1))
  (import "env" "__memory_base" (global $base i32))
  (import "env" "PyModule_Create2" (func $new_module (param i32 i32) (result i32)))
  (import "env" "PyModule_Add" (func $add (param i32 i32 i32) (result i32)))
  (import "env" "PyMemoryView_FromMemory" (func $new_view (param i32 i32 i32) (result i32)))
  ;; The two names, and from byte 16 on a PyModuleDef that is empty but for its name.
  (data (global.get $base) "own_memory\00view\00")
  (func (export "PyInit_own_memory") (result i32) (local $module i32)
    (i32.store offset=36 (global.get $base) (global.get $base))
    (local.set $module
      (call $new_module (i32.add (global.get $base) (i32.const 16)) (i32.const 1013)))
    (drop (call $add
      (local.get $module)
      (i32.add (global.get $base) (i32.const 11))
      (call $new_view (i32.const 4) (i32.const 0x7ffffff0) (i32.const 0x200))))
    (local.get $module)))
