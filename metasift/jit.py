"""The one way metasift compiles its hot loops."""

import logging
import os
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.extending import intrinsic, register_jitable

P = ParamSpec("P")
R = TypeVar("R")

# In a kernel, int() keeps a narrow integer narrow, and each width would be compiled apart.
wide = cast(Callable[[Any], int], np.int64)


@cache
def _sources_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*/**/*.py"))
    compiled = (text for text in map(Path.read_bytes, sources) if b"metasift.jit" in text)
    return f"{zlib.crc32(b''.join(compiled)):08x}"


@cache
def _say_compiling() -> None:
    """Once, and so that a person at a terminal sees it even where logging is not set up."""
    level = logging.WARNING if os.isatty(2) else logging.INFO
    logging.getLogger(__name__).log(level, "compiling for up to a minute; later runs skip this")


class _Reducer(CompileResultCacheImpl):  # type: ignore[misc]
    def reduce(self, compiled: Any) -> Any:
        # Loading imports the module behind each environment, though most hold no constant.
        *rest, environments = super().reduce(compiled)
        return *rest, tuple(each for each in environments if each.consts)


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Reducer

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # Numba checks only a kernel's own file, and would run stale copies of what it calls.
        return super()._index_key(signature, codegen), _sources_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which loaded code has no use for.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            stored = self._cache_file.load(self._index_key(signature, context.codegen()))
        if stored is None:
            _say_compiling()
            return None
        # Parsing the bitcode would take most of the time. Loading reads only the names of its
        # entry points from it, so it gets an outline, and a caller being compiled gets the whole.
        (name, form, (code, bitcode)), function, *rest = stored
        entries = function.llvm_func_name, function.llvm_cpython_wrapper_name
        outline = "".join(f'define void @"{entry}"() {{ ret void }}' for entry in entries)
        library = name, form, (code, llvm.parse_assembly(outline).as_bitcode())
        loaded = self._impl.rebuild(context, (library, function, *rest))
        loaded.library._get_module_for_linking = partial(llvm.parse_bitcode, bitcode)
        return loaded


def _cached(function: Callable[P, R], **options: bool) -> Callable[P, R]:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    compiled._cache = _Cache(function)
    return cast(Callable[P, R], compiled)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use, cache on disk, and let other threads run meanwhile."""
    return _cached(function)


class _Part(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into kernels, and optimised there.

    Numba would optimise it and make machine code of it, and again with each caller on the way up.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _PartCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_part = partial(register_jitable, _nrt=False, error_model="numpy", pipeline_class=_PartCompiler)


def inner(function: Callable[P, R]) -> Callable[P, R]:
    """A part of other kernels that allocates nothing and returns no array.

    It counts no references and has no Python wrapper, so it is quicker to call and to compile.
    Called from Python, it runs as plain Python.
    """
    return cast(Callable[P, R], _part()(function))


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """An `inner` function that is copied into its callers: passing many arrays is not free."""
    return cast(Callable[P, R], _part(forceinline=True)(function))


def lean_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """A `kernel` that allocates nothing and returns no array, and so counts no references."""
    return _cached(function, _nrt=False)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        shape = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        call = builder.module.declare_intrinsic("llvm.prefetch", [pointer], shape)
        builder.call(call, [address, flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return numba.void(array, numba.intp), generate


# In a kernel, `prefetch(array, index)` starts loading that element into the processor's cache.
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)


def _choose(_: Any, condition: Any, chosen: Any, other: Any) -> Any:
    kind = numba.types.unliteral(chosen)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = builder.select(*arguments)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return kind(numba.boolean, kind, kind), generate


# In a kernel, `choose(condition, a, b)` is `a if condition else b` without a branch to mispredict.
choose: Callable[[Any, Any, Any], Any] = intrinsic(_choose)
