"""The firmware on CPython, with its arithmetic held to what a 32-bit board can do.

No runtime that we have runs 32-bit viper, so this stands in for one:

    tuner = checked.load("modemtune.link").LinkTuner(checked.load("modemtune.schemes")...)
    with checked.hot():
        tuner.observe(tuner.choose(), 1)

Kernels are checked always, other code inside `hot()`. A fault raises OutOfRange on its own line.
The loaded modules are private copies, and leave `sys.modules` alone.
"""

import ast
import builtins
import operator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from types import ModuleType

import modemtune

LIMIT = 1 << 30  # integers from here up, and below its negative, allocate
POINTER_BYTES = {"ptr8": 1, "ptr16": 2, "ptr32": 4}
OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
}
_hot = _in_kernel = 0


class OutOfRange(AssertionError):
    pass


@contextmanager
def hot():
    """Check all firmware arithmetic, not only the kernels'."""
    global _hot
    _hot += 1
    try:
        yield
    finally:
        _hot -= 1


def _fits(value):
    if _hot or _in_kernel:
        if isinstance(value, int) and not -LIMIT <= value < LIMIT:
            raise OutOfRange(f"{value} is no small integer on a 32-bit board")
        if isinstance(value, float):
            raise OutOfRange(f"{value} is a float")
    return value


def _operation(name):
    operate = getattr(operator, f"__{name}__")

    def plain(left, right):
        value = operate(left, right)
        return value if type(value) is int and -LIMIT <= value < LIMIT else _fits(value)

    def shift(left, right):
        # Processors differ here: Arm gives 0 where RISC-V and Xtensa take the count modulo 32.
        if _in_kernel and not 0 <= right < 32:
            raise OutOfRange(f"a kernel shifts by {right}")
        return plain(left, right)

    return shift if name.endswith("shift") else plain


class Pointer:
    """A kernel's view of a buffer, which refuses what viper would silently get wrong."""

    __slots__ = ("items", "length", "limit")

    def __init__(self, buffer, width):
        self.items = buffer.items if isinstance(buffer, Pointer) else buffer
        self.length, self.limit = len(self.items), min(1 << 8 * width, LIMIT)
        actual = memoryview(self.items).itemsize
        if actual != width:
            raise OutOfRange(f"a buffer of {actual}-byte items is passed as ptr{8 * width}")

    def __getitem__(self, index):
        if not 0 <= index < self.length:
            raise OutOfRange(f"a kernel reads item {index} of {self.length}")
        value = self.items[index]
        if not 0 <= value < self.limit:
            raise OutOfRange(f"a kernel reads {value}, outside 0 to {self.limit - 1}")
        return value

    def __setitem__(self, index, value):
        if not 0 <= index < self.length:
            raise OutOfRange(f"a kernel writes item {index} of {self.length}")
        if not 0 <= value < self.limit:
            raise OutOfRange(f"a kernel stores {value}, outside 0 to {self.limit - 1}")
        self.items[index] = value


def _kernel(widths):
    def decorate(function):
        @wraps(function)
        def call(*arguments):  # viper takes no keywords and has no defaults
            global _in_kernel
            _in_kernel += 1
            try:
                pairs = zip(arguments, widths, strict=True)
                return function(*[Pointer(a, width) if width else _fits(a) for a, width in pairs])
            finally:
                _in_kernel -= 1

        return call

    return decorate


def _call(name, *arguments):
    return ast.Call(ast.Name(f"_checked_{name}", ast.Load()), list(arguments), [])


def _inline(operation):
    """Return an operation with its check written out, which is twice as quick as a call."""
    test = f"type(_checked := ...) is int and {-LIMIT} <= _checked < {LIMIT}"
    checked = ast.parse(f"_checked if {test} else _checked_fits(_checked)", mode="eval").body
    for part in ast.walk(checked):
        ast.copy_location(part, operation)
    checked.test.values[0].left.args[0].value = operation
    return checked


class _Instrument(ast.NodeTransformer):
    in_kernel = False

    def _operation(self, node, left, right, prefix=""):
        name = OPERATORS[type(node.op)]
        is_fair_shift = isinstance(right, ast.Constant) and right.value in range(32)
        if self.in_kernel and (is_fair_shift or not name.endswith("shift")):
            return _inline(ast.copy_location(ast.BinOp(left, node.op, right), node))
        return ast.copy_location(_call(prefix + name, left, right), node)

    def visit_FunctionDef(self, node):
        is_kernel = list(map(ast.unparse, node.decorator_list)) == ["micropython.viper"]
        self.in_kernel = is_kernel
        self.generic_visit(node)
        self.in_kernel = False
        if is_kernel:
            widths = [POINTER_BYTES.get(getattr(a.annotation, "id", ""), 0) for a in node.args.args]
            node.decorator_list = [_call("kernel", ast.Constant(tuple(widths)))]
        return node

    def visit_BinOp(self, node):
        if not any(isinstance(part, ast.Name) for part in ast.walk(node)):
            return node  # the compiler works out constants such as (1 << 30) - 1
        self.generic_visit(node)
        return self._operation(node, node.left, node.right)

    def visit_UnaryOp(self, node):
        return ast.copy_location(_call("fits", self.generic_visit(node)), node)

    def visit_AugAssign(self, node):
        self.generic_visit(node)
        target, steps = node.target, []
        if isinstance(target, ast.Subscript):  # evaluate the index once: it may draw a number
            steps.append(ast.Assign([ast.Name("_checked_index", ast.Store())], target.slice))
            target.slice = ast.Name("_checked_index", ast.Load())
        current = type(target)(**{**dict(ast.iter_fields(target)), "ctx": ast.Load()})
        result = self._operation(node, current, node.value, "i")
        return [ast.copy_location(step, node) for step in [*steps, ast.Assign([target], result)]]


def _import(name, namespace=None, _locals=None, fromlist=(), level=0):
    if name.partition(".")[0] != "modemtune":
        return builtins.__import__(name, namespace, None, fromlist, level)
    module = load(name)
    for item in fromlist or ():
        if not hasattr(module, item) and _source_path(f"{name}.{item}").exists():
            load(f"{name}.{item}")
    return module if fromlist else load("modemtune")


@cache
def _builtins():
    names = [prefix + name for name in OPERATORS.values() for prefix in ("", "i")]
    checks = {name: _operation(name) for name in names} | {"fits": _fits, "kernel": _kernel}
    renamed = {f"_checked_{name}": check for name, check in checks.items()}
    return vars(builtins) | renamed | {"__import__": _import}


def _source_path(name):
    path = Path(modemtune.__file__).parents[1].joinpath(*name.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def execute(source, namespace, filename="<checked>"):
    """Run source with the checks built in; it imports the checked firmware."""
    tree = ast.fix_missing_locations(_Instrument().visit(ast.parse(source)))
    namespace["__builtins__"] = _builtins()
    exec(compile(tree, filename, "exec"), namespace)


_modules = {}


def load(name):
    """Return the checked copy of a firmware module, such as "modemtune.link"."""
    parent, _, child = name.rpartition(".")
    package = load(parent) if parent else None
    if name not in _modules:
        path = _source_path(name)
        if not path.exists():
            raise ModuleNotFoundError(name)
        module = _modules[name] = ModuleType(name)
        try:
            execute(path.read_text(encoding="utf-8"), vars(module), str(path))
        except BaseException:
            del _modules[name]
            raise
        if package:
            setattr(package, child, module)
    return _modules[name]
