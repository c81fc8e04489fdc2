"""A kernel as numba compiled it, and how to run that without importing numba.

The code calls only Python and numba's small C modules. This rests on numba's private interfaces,
which is why pyproject.toml caps its version.
"""

import builtins
import ctypes
import importlib.machinery
import importlib.util
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import llvmlite.binding as llvm

NUMBA = Path(importlib.util.find_spec("numba").origin).parent  # type: ignore[arg-type, union-attr]


@dataclass(frozen=True)
class MachineCode:
    object_file: bytes
    entry: str  # The symbol that Python calls.
    needs: list[str]  # The symbols that it takes from outside.
    constants: dict[str, list]  # Python objects, by the symbol of the environment that holds them.

    @classmethod
    def of(cls, compiled: Any) -> Self:
        """From one of a numba dispatcher's overloads."""
        if compiled.library.has_dynamic_globals:
            raise TypeError("A kernel must take large arrays as arguments.")
        module = compiled.library._final_module
        symbols = [*module.functions, *module.global_variables]
        environments = [compiled.environment, *compiled._find_referenced_environments()]
        return cls(
            compiled.library._get_compiled_object(),
            compiled.fndesc.llvm_cpython_wrapper_name,
            [x.name for x in symbols if x.is_declaration and not x.name.startswith("llvm.")],
            {environment.env_name: environment.consts for environment in environments},
        )

    def link(self, name: str) -> Callable | None:
        """The function; or None if it needs a symbol that this process lacks."""
        functions = _runtime()
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine()
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        if not all(map(llvm.address_of_symbol, self.needs)):
            return None
        engine.add_object_file(llvm.ObjectFileRef.from_data(self.object_file))
        engine.finalize_object()
        environments = []
        for symbol, constants in self.constants.items():
            environments.append(environment := functions.Environment({}))
            environment.consts[:] = constants
            address = engine.get_global_value_address(symbol)
            ctypes.c_void_p.from_address(address).value = id(environment)
        address, keep = engine.get_function_address(self.entry), (engine, environments)
        return functions.make_function(sys, name, "", address, environments[0], keep)


@ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
@cache
def _unpickle(address: int, size: int, digest: int) -> object:
    """Machine code asks this for the array type and for exceptions. numba's own imports numba."""
    return pickle.loads(ctypes.string_at(address, size))


@cache
def _runtime() -> Any:
    """Name the symbols as numba does. Returns its module that makes Python functions."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    functions, helpers = _c_module("numba._dynfunc"), _c_module("numba._helperlib")
    memory = _c_module("numba.core.runtime._nrt_python")
    memory.memsys_use_cpython_allocator()
    symbols = {f"numba_{name}": x for name, x in (functions.c_helpers | helpers.c_helpers).items()}
    symbols |= {n if n[0] == "_" else f"NRT_{n}": x for n, x in memory.c_helpers.items()}
    symbols |= {f"PyExc_{n}": id(x) for n, x in vars(builtins).items() if n.endswith("Error")}
    symbols["_Py_NoneStruct"] = id(None)
    if "numba" not in sys.modules:
        symbols["numba_unpickle"] = ctypes.cast(_unpickle, ctypes.c_void_p).value
    for name, address in symbols.items():
        llvm.add_symbol(name, address)
    return functions


def _c_module(name: str) -> Any:
    """Load it without the packages that it is in."""
    folder = NUMBA.joinpath(*name.split(".")[1:-1])
    spec = importlib.machinery.PathFinder.find_spec(name, [str(folder)])
    return sys.modules.get(name) or importlib.util.module_from_spec(spec)  # type: ignore[arg-type]
