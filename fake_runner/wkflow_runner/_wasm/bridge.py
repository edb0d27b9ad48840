"""Carries calls and values between Python and a component, through wasmtime's private API.

The public way builds a ctypes object for each byte, which takes 2 ms a KiB, and passes exceptions
through a global, which is unsafe with threads. Here a value is laid out with `struct` in ordinary
``bytes``, and wasmtime copies it in one call; one of wasmtime's is read where it lies. The layouts
are those of the pinned version.

In Python a record is a tuple, a ``list<u8>`` is ``bytes``, an enum is its name, an option is None
or its value, and a variant or result is ``(case, payload)``. SQL values are as `sqlite3` has them.
"""

from __future__ import annotations

import atexit
import ctypes
import struct
import sys
from collections.abc import Callable, Sequence
from ctypes import byref, c_bool, c_char, c_char_p, c_size_t, c_uint32, c_void_p
from typing import Any, Protocol

from wasmtime import Store, WasmtimeError, _ffi
from wasmtime import component as wit
from wasmtime._managed import Managed

# wasmtime's finalizers would run once its modules are gone, and each print a traceback.
atexit.register(setattr, Managed, "__del__", lambda _: None)


def _function(name: str, result: Any, *parameters: Any, quick: bool = True) -> Any:
    """A quick function keeps the interpreter's lock: getting it back can take 5 ms."""
    prototype = ctypes.PYFUNCTYPE if quick else ctypes.CFUNCTYPE
    return prototype(result, *parameters)((f"wasmtime_{name}", _ffi.dll))


_P = c_void_p
_copy_value = _function("component_val_clone", None, c_char_p, _P)
_delete_value = _function("component_val_delete", None, _P)
_new_error = _function("error_new", _P, c_char_p)
_new_host = _function("component_resource_host_new", _P, c_bool, c_uint32, c_uint32)
_host_number = _function("component_resource_host_rep", c_uint32, _P)
_delete_host = _function("component_resource_host_delete", None, _P)
_host_to_any = _function("component_resource_host_to_any", _P, _P, _P, _P)
_any_to_host = _function("component_resource_any_to_host", _P, _P, _P, _P)
_delete_any = _function("component_resource_any_delete", None, _P)
_call = _function("component_func_call", _P, _P, _P, c_char_p, c_size_t, _P, c_size_t, quick=False)
_add_function = _function("component_linker_instance_add_func", _P, _P, _P, c_size_t, _P, _P, _P)
_add_resource = _function(
    "component_linker_instance_add_resource", _P, _P, _P, c_size_t, _P, _P, _P, _P
)
_Destructor = ctypes.CFUNCTYPE(c_size_t, _P, _P, c_uint32)
_Callback = ctypes.CFUNCTYPE(c_size_t, _P, _P, _P, _P, c_size_t, _P, c_size_t)

_MEMORY = memoryview((c_char * sys.maxsize).from_address(0)).cast("B")
"""The process's own, in which an address is an index."""

# A value is a kind and three words. A record's field is the two words of its name, and a value.
_SIZE, _FIELD_SIZE = 32, 48
_U8, _STRING, _LIST, _RECORD, _TUPLE, _VARIANT, _ENUM, _OPTION, _RESULT = 2, *range(12, 20)
_RESOURCE = 21
_PIECE_BYTES = 2**18  # Each byte of a list is a whole value, so a long one is not copied at once.
_NUMBERS = {
    wit.Bool: (0, "?"), wit.S8: (1, "b"), wit.U8: (2, "B"), wit.S16: (3, "h"), wit.U16: (4, "H"),
    wit.S32: (5, "i"), wit.U32: (6, "I"), wit.S64: (7, "q"), wit.U64: (8, "Q"),
    wit.F32: (9, "f"), wit.F64: (10, "d"),
}  # fmt: skip
_pack = struct.Struct("B7xQQQ").pack
_pack_name = struct.Struct("QQ").pack
_words = struct.Struct("8xQQQ").unpack_from
_WITHOUT_POINTERS = {_pack(_RESULT, 0, 0, 0), _pack(_RESULT, 1, 0, 0), _pack(_OPTION, 0, 0, 0)}
_CONTENTS = bytes.__basicsize__ - 1  # In CPython, this far past `id(data)` are its bytes.
_STORE_WORDS, _DEFAULT_HOSTCALL_FUEL, _HOSTCALL_FUEL_FOR_A_BYTE = 256, 128 << 20, 48


class Guest(Protocol):
    """The owner of a store: it keeps the resources, and is the first argument of each import."""

    def give(self, resource: Any) -> tuple[int, int]:
        """Hold a resource, and return its number and that of its type."""

    def look_up(self, number: int) -> Any: ...

    def take(self, number: int) -> Any: ...

    def begin_host_call(self) -> None:
        """Raise to end the guest's event."""


class Bridge:
    """The way into one store. One thread at a time may use it."""

    def __init__(self, store: Store, guest: Guest) -> None:
        self.guest = guest
        self.context = ctypes.addressof(store._context().contents)
        self.failure: BaseException | None = None
        self.buffers: list[object] = []  # What the value that is being written points to.
        self.resources: list[int] = []
        self.out = c_void_p()

    def call(self, function: wit.Func, signature: Signature, arguments: Sequence[Any]) -> Any:
        """Call an export. Raises `WasmtimeError`, or what an import raised."""
        pairs = zip(signature.parameters, arguments, strict=True)
        packed = b"".join([codec.write(value, self) for codec, value in pairs])
        buffers, self.buffers = self.buffers, []
        resources, self.resources = self.resources, []
        result, count = ctypes.create_string_buffer(_SIZE), int(signature.result is not None)
        _RUNNING[self.context] = self
        try:
            error = _call(
                byref(function._func), self.context, packed, len(arguments), result, count
            )
        finally:
            del _RUNNING[self.context], buffers
            for resource in resources:
                _delete_any(resource)
        if error:
            trap, failure, self.failure = _error(error), self.failure, None
            raise failure or trap
        try:
            return _read_payload(signature.result, ctypes.addressof(result), self)
        finally:
            _delete_value(result)

    def fail(self, failure: BaseException) -> int:
        """Give the error that ends the guest's call, after which `call` raises ``failure``."""
        self.failure = failure
        return int(_new_error(b"an import failed"))

    def keep(self, data: bytes) -> int:
        self.buffers.append(data)
        return id(data) + _CONTENTS


_RUNNING: dict[int, Bridge] = {}
Read = Callable[[int, Bridge], Any]
Write = Callable[[Any, Bridge], bytes]


class Codec:
    """Reads the value of one type at an address, and writes one."""

    def __init__(self, read: Read, write: Write) -> None:
        self.read, self.write = read, write


class Signature:
    def __init__(self, type: wit.FuncType) -> None:
        self.parameters = [_codec(parameter) for _, parameter in type.params]
        self.result = _optional_codec(type.result)


def define(
    instance: wit.LinkerInstance,
    name: str,
    type: wit.FuncType | None,
    function: Callable[..., Any],
    takes_guest: bool = True,
) -> object:
    """Serve an import. What is returned must be kept for as long as the linker's instances.

    With no type, ``function`` gets no arguments but the guest, and must raise.
    """
    signature = Signature(type) if type else None
    parameters = signature.parameters if signature else []
    readers = [(codec.read, n * _SIZE) for n, codec in enumerate(parameters)]
    write = signature.result.write if signature and signature.result else None

    def serve(_: int, context: int, _type: int, values: int, _n: int, out: int, _m: int) -> int:
        bridge = _RUNNING[context]
        try:
            guest = bridge.guest
            guest.begin_host_call()
            arguments = [guest] if takes_guest else []
            for read, at in readers:
                arguments.append(read(values + at, bridge))
            result = function(*arguments)
            if not write:
                return 0
            packed = write(result, bridge)
            if packed[0] < _STRING or packed in _WITHOUT_POINTERS:
                _MEMORY[out : out + _SIZE] = packed
                return 0
            _copy_value(packed, out)
            bridge.buffers.clear()
            while bridge.resources:
                _delete_any(bridge.resources.pop())
        except BaseException as failure:
            return bridge.fail(failure)
        return 0

    callback, encoded = _Callback(serve), name.encode()
    if error := _add_function(instance.ptr(), encoded, len(encoded), callback, None, None):
        raise _error(error)
    return callback


def let_guest_pass(new_store: Store, byte_count: int) -> None:
    """wasmtime bounds what one call takes from a guest, and its C API has no setting for that.

    So the bound is found by its default. In a new store, no other word has that value.
    """
    words = (c_size_t * _STORE_WORDS).from_address(ctypes.addressof(new_store._context().contents))
    words[words[:].index(_DEFAULT_HOSTCALL_FUEL)] = byte_count * _HOSTCALL_FUEL_FOR_A_BYTE


def instantiate(bridge: Bridge, make: Callable[[], wit.Instance]) -> wit.Instance:
    """Run ``make``, during which a component's start-up code may call imports."""
    _RUNNING[bridge.context] = bridge
    try:
        return make()
    except WasmtimeError as trap:
        raise bridge.failure or trap from None
    finally:
        del _RUNNING[bridge.context]


def define_resource(instance: wit.LinkerInstance, name: str, type_number: int) -> None:
    encoded, type = name.encode(), wit.ResourceType.host(type_number)
    if error := _add_resource(instance.ptr(), encoded, len(encoded), type.ptr(), _DROP, None, None):
        raise _error(error)


def _drop(_: int, context: int, number: int) -> int:
    bridge = _RUNNING[context]
    try:
        bridge.guest.begin_host_call()
        bridge.guest.take(number).dropped()
    except BaseException as failure:
        return bridge.fail(failure)
    return 0


_DROP = _Destructor(_drop)


def _error(pointer: int) -> WasmtimeError:
    return WasmtimeError._from_ptr(ctypes.cast(pointer, ctypes.POINTER(_ffi.wasmtime_error_t)))


def _optional_codec(type: wit.ValType | None) -> Codec | None:
    return None if type is None else _codec(type)


def _codec(type: Any) -> Codec:
    if type.__class__ in _NUMBERS:
        return _number(*_NUMBERS[type.__class__])
    match type:
        case wit.String():
            return _text(_STRING)
        case wit.EnumType():
            return _text(_ENUM)
        case wit.ListType():
            element = type.element
            if isinstance(element, wit.VariantType) and _is_sql_value(element):
                return _SQL_VALUES
            return _BYTES if isinstance(element, wit.U8) else _list(_codec(element))
        case wit.TupleType():
            return _fields(_TUPLE, [(b"", _codec(element)) for element in type.elements])
        case wit.RecordType():
            return _fields(_RECORD, [(name.encode(), _codec(field)) for name, field in type.fields])
        case wit.OptionType():
            return _option(_codec(type.payload))
        case wit.ResultType():
            return _result(_optional_codec(type.ok), _optional_codec(type.err))
        case wit.VariantType():
            return _variant({name: _optional_codec(payload) for name, payload in type.cases})
        case wit.OwnType() | wit.BorrowType():
            return _resource(owned=isinstance(type, wit.OwnType))
    raise TypeError(f"a value of type {type.__class__.__name__} cannot be carried")


def _number(kind: int, code: str) -> Codec:
    layout = struct.Struct(f"B7x{code}{24 - struct.calcsize(code)}x")
    pack, unpack = layout.pack, layout.unpack_from
    return Codec(lambda at, _: unpack(_MEMORY, at)[1], lambda value, _: pack(kind, value))


def _text(kind: int) -> Codec:
    def read(at: int, _: Bridge) -> str:
        size, pointer, _unused = _words(_MEMORY, at)
        return str(_MEMORY[pointer : pointer + size], "utf-8")

    def write(value: str, bridge: Bridge) -> bytes:
        encoded = value.encode("utf-8", "replace")
        return _pack(kind, len(encoded), bridge.keep(encoded), 0)

    return Codec(read, write)


def _read_bytes(at: int, _: Bridge) -> bytes:
    size, pointer, _unused = _words(_MEMORY, at)
    values = _MEMORY[pointer : pointer + size * _SIZE]
    pieces = (values[at : at + _PIECE_BYTES] for at in range(0, len(values), _PIECE_BYTES))
    return b"".join([piece.tobytes()[8::_SIZE] for piece in pieces])


def _write_bytes(value: bytes, bridge: Bridge) -> bytes:
    if not value:
        return _pack(_LIST, 0, bridge.keep(value), 0)
    values = bytearray(_pack(_U8, 0, 0, 0)) * len(value)
    values[8::_SIZE] = value
    bridge.buffers.append(values)
    return _pack(_LIST, len(value), ctypes.addressof(c_char.from_buffer(values)), 0)


_BYTES = Codec(_read_bytes, _write_bytes)


def _list(element: Codec) -> Codec:
    read_one, write_one = element.read, element.write

    def read(at: int, bridge: Bridge) -> list[Any]:
        size, pointer, _ = _words(_MEMORY, at)
        return [read_one(at, bridge) for at in range(pointer, pointer + size * _SIZE, _SIZE)]

    def write(value: Sequence[Any], bridge: Bridge) -> bytes:
        items = b"".join([write_one(item, bridge) for item in value])
        return _pack(_LIST, len(value), bridge.keep(items), 0)

    return Codec(read, write)


def _fields(kind: int, fields: list[tuple[bytes, Codec]]) -> Codec:
    size = _FIELD_SIZE if kind == _RECORD else _SIZE
    readers = [(codec.read, (n + 1) * size - _SIZE) for n, (_, codec) in enumerate(fields)]
    # A label points into `fields`, which `write` keeps alive.
    writers = [
        (name and _pack_name(len(name), id(name) + _CONTENTS), c.write) for name, c in fields
    ]

    def read(at: int, bridge: Bridge) -> tuple[Any, ...]:
        first = _words(_MEMORY, at)[1]
        return tuple([read_one(first + at, bridge) for read_one, at in readers])

    def write(value: Sequence[Any], bridge: Bridge) -> bytes:
        parts = []
        for (label, write_one), item in zip(writers, value, strict=True):
            parts.append(label + write_one(item, bridge))
        return _pack(kind, len(fields), bridge.keep(b"".join(parts)), 0)

    return Codec(read, write)


def _read_payload(codec: Codec | None, pointer: int, bridge: Bridge) -> Any:
    return codec.read(pointer, bridge) if codec and pointer else None


def _option(payload: Codec) -> Codec:
    def write(value: Any, bridge: Bridge) -> bytes:
        pointer = 0 if value is None else bridge.keep(payload.write(value, bridge))
        return _pack(_OPTION, pointer, 0, 0)

    return Codec(lambda at, b: _read_payload(payload, _words(_MEMORY, at)[0], b), write)


def _result(ok: Codec | None, err: Codec | None) -> Codec:
    def read(at: int, bridge: Bridge) -> tuple[str, Any]:
        case, codec = ("ok", ok) if _MEMORY[at + 8] else ("err", err)
        return case, _read_payload(codec, _words(_MEMORY, at)[1], bridge)

    def write(value: tuple[str, Any], bridge: Bridge) -> bytes:
        is_ok = value[0] == "ok"
        codec = ok if is_ok else err
        return _pack(_RESULT, is_ok, bridge.keep(codec.write(value[1], bridge)) if codec else 0, 0)

    return Codec(read, write)


def _variant(cases: dict[str, Codec | None]) -> Codec:
    named = {case: (case.encode(), codec) for case, codec in cases.items()}

    def read(at: int, bridge: Bridge) -> tuple[str, Any]:
        size, name, payload = _words(_MEMORY, at)
        case = str(_MEMORY[name : name + size], "utf-8")
        return case, _read_payload(cases[case], payload, bridge)

    def write(value: tuple[str, Any], bridge: Bridge) -> bytes:
        name, codec = named[value[0]]
        payload = bridge.keep(codec.write(value[1], bridge)) if codec else 0
        return _pack(_VARIANT, len(name), id(name) + _CONTENTS, payload)

    return Codec(read, write)


# Lists of SQL values are most of what is carried, so they take a shorter way than other variants.
_SQL_CASES: dict[type, tuple[bytes, Codec | None]] = {
    type(None): (b"null", None),
    int: (b"integer", _number(*_NUMBERS[wit.S64])),
    float: (b"real", _number(*_NUMBERS[wit.F64])),
    str: (b"text", _text(_STRING)),
    bytes: (b"blob", _BYTES),
}
_SQL_READERS = {name[0]: codec.read for name, codec in _SQL_CASES.values() if codec}
_SQL_WRITERS = {
    kind: (len(name), id(name) + _CONTENTS, codec.write if codec else None)
    for kind, (name, codec) in _SQL_CASES.items()
}
_variants = struct.Struct("16xQQ").iter_unpack


def _is_sql_value(type: wit.VariantType) -> bool:
    return [name.encode() for name, _ in type.cases] == [name for name, _ in _SQL_CASES.values()]


def _read_sql_values(at: int, bridge: Bridge) -> list[Any]:
    size, pointer, _ = _words(_MEMORY, at)
    return [
        _SQL_READERS[_MEMORY[name]](payload, bridge) if payload else None
        for name, payload in _variants(_MEMORY[pointer : pointer + size * _SIZE])
    ]


def _write_sql_values(values: Sequence[Any], bridge: Bridge) -> bytes:
    items = []
    for value in values:
        size, name, write = _SQL_WRITERS[type(value)]
        items.append(_pack(_VARIANT, size, name, bridge.keep(write(value, bridge)) if write else 0))
    return _pack(_LIST, len(items), bridge.keep(b"".join(items)), 0)


_SQL_VALUES = Codec(_read_sql_values, _write_sql_values)


def _resource(*, owned: bool) -> Codec:
    def read(at: int, bridge: Bridge) -> Any:
        if error := _any_to_host(bridge.context, _words(_MEMORY, at)[0], byref(bridge.out)):
            raise _error(error)
        number = _host_number(bridge.out)
        _delete_host(bridge.out)
        return bridge.guest.take(number) if owned else bridge.guest.look_up(number)

    def write(value: Any, bridge: Bridge) -> bytes:
        host = _new_host(True, *bridge.guest.give(value))
        error = _host_to_any(bridge.context, host, byref(bridge.out))
        _delete_host(host)
        if error:
            raise _error(error)
        bridge.resources.append(bridge.out.value or 0)
        return _pack(_RESOURCE, bridge.out.value, 0, 0)

    return Codec(read, write)
