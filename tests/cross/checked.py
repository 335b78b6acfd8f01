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
QUICK = LIMIT - 1  # CPython compares with numbers up to this several times faster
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
        return value if type(value) is int and -QUICK <= value <= QUICK else _fits(value)

    def shift(left, right):
        # Processors differ here: Arm gives 0 where RISC-V and Xtensa take the count modulo 32.
        if _in_kernel and not 0 <= right < 32:
            raise OutOfRange(f"a kernel shifts by {right}")
        return plain(left, right)

    return shift if name.endswith("shift") else plain


def _misread(items, index):
    """Reads are checked where they stand. This says what was wrong with one."""
    if index < 0:
        raise OutOfRange(f"a kernel reads item {index} of {len(items)}")
    raise OutOfRange(f"a kernel reads {items[index]}, outside 0 to {LIMIT - 1}")


def _store(value, items, index, most):
    if not 0 <= index < len(items):
        raise OutOfRange(f"a kernel writes item {index} of {len(items)}")
    if not 0 <= value <= most:
        raise OutOfRange(f"a kernel stores {value}, outside 0 to {most}")
    items[index] = value


def _item_bytes(items):
    return 4 if type(items) is list else getattr(items, "itemsize", 1)  # see `lattice.words`


def _kernel(widths):
    def decorate(function):
        @wraps(function)
        def call(*arguments):  # viper takes no keywords and has no defaults
            global _in_kernel
            _in_kernel += 1
            try:
                for argument, width in zip(arguments, widths, strict=True):
                    if not width:
                        if type(argument) is not int or not -QUICK <= argument <= QUICK:
                            _fits(argument)
                    elif (size := _item_bytes(argument)) != width:
                        raise OutOfRange(f"{size}-byte items are passed as ptr{8 * width}")
                return function(*arguments)
            except IndexError as error:
                raise OutOfRange("a kernel reads past the end of a buffer") from error
            finally:
                _in_kernel -= 1

        return call

    return decorate


def _call(name, *arguments):
    return ast.Call(ast.Name(f"_checked_{name}", ast.Load()), list(arguments), [])


def _inline(template, node, inner):
    """Return a check written out, which is far quicker than a call. `inner` replaces its `...`."""
    checked = ast.parse(template, mode="eval").body
    for part in list(ast.walk(checked)):
        ast.copy_location(part, node)
        if isinstance(part, ast.NamedExpr) and isinstance(part.value, ast.Constant):
            part.value = inner
    return checked


class _Instrument(ast.NodeTransformer):
    widths = None  # of the arguments, inside a kernel

    def _operation(self, node, left, right, prefix=""):
        name = OPERATORS[type(node.op)]
        is_odd_shift = name.endswith("shift") and getattr(right, "value", None) not in range(32)
        if self.widths is None or name in ("truediv", "pow") or is_odd_shift:
            return ast.copy_location(_call(prefix + name, left, right), node)
        operation = ast.copy_location(ast.BinOp(left, node.op, right), node)
        if name in ("rshift", "mod"):  # these cannot leave the range of their operands
            return operation
        test = f"{-QUICK} <= (_value := ...) <= {QUICK}"
        return _inline(f"_value if {test} else _checked_fits(_value)", node, operation)

    def _read(self, node):
        if self.widths is None:
            return node
        items = node.value.id
        test = f"(_at := ...) >= 0 and 0 <= (_value := {items}[_at]) <= {QUICK}"
        return _inline(f"_value if {test} else _checked_misread({items}, _at)", node, node.slice)

    def _assignment(self, target, value):
        if self.widths is None or not isinstance(target, ast.Subscript):
            return ast.Assign([target], value)
        most = ast.Constant(min(1 << 8 * self.widths[target.value.id], LIMIT) - 1)
        return ast.Expr(_call("store", value, target.value, target.slice, most))

    def visit_FunctionDef(self, node):
        if list(map(ast.unparse, node.decorator_list)) != ["micropython.viper"]:
            return self.generic_visit(node)
        kinds = {each.arg: getattr(each.annotation, "id", "") for each in node.args.args}
        self.widths = {name: POINTER_BYTES.get(kind, 0) for name, kind in kinds.items()}
        self.generic_visit(node)
        node.decorator_list = [_call("kernel", ast.Constant(tuple(self.widths.values())))]
        self.widths = None
        return node

    def visit_Subscript(self, node):
        self.generic_visit(node)
        return self._read(node) if isinstance(node.ctx, ast.Load) else node

    def visit_Assign(self, node):
        self.generic_visit(node)
        stores = [part for part in ast.walk(node) if isinstance(part, ast.Subscript)]
        stores = [part for part in stores if isinstance(part.ctx, ast.Store)]
        if self.widths is None or not stores:
            return node
        (target,) = node.targets  # no other form of store is checked
        assert stores == [target]
        return ast.copy_location(self._assignment(target, node.value), node)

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
        if steps:
            current = self._read(ast.copy_location(current, node))
        steps.append(self._assignment(target, self._operation(node, current, node.value, "i")))
        return [ast.copy_location(step, node) for step in steps]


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
    checks = {name: _operation(name) for name in names}
    checks |= {"fits": _fits, "kernel": _kernel, "misread": _misread, "store": _store}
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
