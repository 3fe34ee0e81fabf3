"""Turns a file with `Model`, `get_inputs` and `get_init_inputs` into one with `ModelNew`."""

import ast
import inspect
import re
import sys
import types
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import torch

from . import _native
from ._capture import Capture, capture
from ._model_new import ExportError, Writer, check_argument
from ._program import Options

_IMPORTS = (ast.Import, ast.ImportFrom)


def _load(path: Path, tree: ast.Module) -> types.ModuleType:
    problem = sys.modules["fuser_problem"] = types.ModuleType("fuser_problem")
    problem.__file__ = str(path)
    exec(compile(tree, path, "exec"), vars(problem))
    for name in ("Model", "get_inputs", "get_init_inputs"):
        if name not in vars(problem):
            raise ExportError(f"{path} does not define {name}")
    return problem


def _modes_that_matter(model: torch.nn.Module, args: Sequence[Any], traced: Capture) -> list[str]:
    """The submodules whose mode, if it were the other, would change the graph."""
    modules = dict(model.named_modules())

    def matters(paths: list[str]) -> list[str]:
        for path in paths:
            modules[path].training = not modules[path].training
        try:
            differs = capture(model, args).module.code != traced.module.code
        except (RuntimeError, ValueError):
            differs = True
        for path in paths:
            modules[path].training = not modules[path].training
        if not differs or len(paths) == 1:
            return paths if differs else []
        return matters(paths[: len(paths) // 2]) + matters(paths[len(paths) // 2 :]) or paths

    return matters(list(modules))


def _checks(arguments: dict[str, Any]) -> list[str]:
    return [
        check_argument(name, value)
        for name, value in arguments.items()
        if not isinstance(value, torch.Tensor)
    ]


def _parse(lines: Iterable[str]) -> list[ast.stmt]:
    return ast.parse("\n".join(lines)).body


def _find_method(definition: ast.ClassDef, name: str) -> ast.FunctionDef:
    for member in definition.body:
        if isinstance(member, ast.FunctionDef) and member.name == name:
            return member
    raise ExportError(f"Model must define {name} itself")


def _docstring(function: ast.FunctionDef) -> list[ast.stmt]:
    return function.body[:1] if ast.get_docstring(function) else []


class _Renamer(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Name:
        return ast.Name("ModelNew", node.ctx) if node.id == "Model" else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node) == "super(Model, self)":
            node.args = []
        return self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> ast.Expr:
        return ast.Expr(ast.Constant(...))


def _is_kept(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):
        return "__name__" not in ast.unparse(statement.test)
    return not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))


def _needed_imports(statements: Iterable[ast.stmt], code: str) -> list[str]:
    """One line for each imported name that `code` uses, and that the header does not import."""
    used = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    lines = []
    for statement in statements:
        assert isinstance(statement, _IMPORTS)
        for alias in statement.names:
            if alias.name != "*" and (alias.asname or alias.name).split(".")[0] not in used:
                continue
            if isinstance(statement, ast.ImportFrom):
                lines.append(
                    ast.unparse(ast.ImportFrom(statement.module, [alias], statement.level))
                )
            elif alias.asname and alias.name.endswith(f".{alias.asname}"):
                lines.append(f"from {alias.name.rpartition('.')[0]} import {alias.asname}")
            else:
                lines.append(ast.unparse(ast.Import([alias])))
    return lines


def _merge_imports(header: str, lines: Iterable[str]) -> str:
    """Adds import statements to the header's, in isort's order."""
    block = re.search(r"^import .*?\n\n(?!import|from)", header, re.MULTILINE | re.DOTALL)
    assert block
    ordered = sorted(
        {*filter(None, block[0].splitlines()), *lines},
        key=lambda line: (line.startswith("from"), line.split()[1].lower(), line),
    )
    groups: list[list[str]] = [[], []]
    for line in ordered:
        group = groups[line.split()[1].split(".")[0] not in sys.stdlib_module_names]
        start, _, name = line.partition(" import ")
        if (
            name
            and " as " not in name
            and group
            and re.match(rf"{start} import [\w, ]+$", group[-1])
            and " as " not in group[-1]
        ):
            group[-1] += f", {name}"
        else:
            group.append(line)
    return header.replace(block[0], "".join("\n".join(group) + "\n\n" for group in groups), 1)


def _join(statements: Sequence[ast.stmt]) -> str:
    text = ""
    after_block = True
    for statement in statements:
        is_block = isinstance(statement, ast.FunctionDef | ast.ClassDef)
        text += "\n\n" * (is_block or after_block) + ast.unparse(statement) + "\n"
        after_block = is_block
    return text


def _defined_names(code: str) -> set[str]:
    names = set()
    for statement in ast.parse(code).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            names.add(statement.name)
        elif isinstance(statement, ast.Assign):
            names |= {
                node.id
                for target in statement.targets
                for node in ast.walk(target)
                if isinstance(node, ast.Name)
            }
    return names


def export_problem(path: Path, options: Options, dtype: torch.dtype | None, in_eval: bool) -> str:
    tree = ast.parse(path.read_bytes(), path)
    problem = _load(path, tree)
    classes = [s for s in tree.body if isinstance(s, ast.ClassDef) and s.name == "Model"]
    if not classes:
        raise ExportError(f"{path} must define the class Model itself")

    init_args = problem.get_init_inputs()
    model, args = problem.Model(*init_args), list(problem.get_inputs())
    if dtype is not None:
        model.to(dtype)
        args = [x.to(dtype) if torch.is_tensor(x) and x.is_floating_point() else x for x in args]
    if in_eval:
        model.eval()
    traced = capture(model, args)
    mode_checks = [
        f"check_mode(self.get_submodule({name!r}), {model.get_submodule(name).training})"
        for name in _modes_that_matter(model, args, traced)
    ]
    writer = Writer(
        traced, {name for name, _ in (*model.named_parameters(), *model.named_buffers())}, options
    )

    if not writer.has_open_rows:
        print(
            "mlir-fuser: the row count is fixed: it is 1, or the model reads it as len(x) does",
            file=sys.stderr,
        )

    definition = classes[-1]
    definition.name = "ModelNew"
    constructor, forward = _find_method(definition, "__init__"), _find_method(definition, "forward")
    bound = inspect.signature(problem.Model).bind(*init_args)
    bound.apply_defaults()
    start = len(_docstring(constructor))
    constructor.body[start:start] = _parse(_checks(bound.arguments))
    # The file then runs on its own, in the type and the mode that it was exported for.
    constructor.body += _parse(
        [f"self.to({dtype})"] * (dtype is not None) + ["self.eval()"] * in_eval
    )

    if forward.args.vararg or forward.args.kwarg:
        raise ExportError("Model.forward must name each of its arguments")
    body = [*_checks(traced.arguments), *mode_checks, *writer.forward_body(list(traced.inputs))]
    forward.body = _docstring(forward) + _parse(body)
    forward.decorator_list = []
    definition.body += _parse(writer.run_method())

    kept = [
        ast.fix_missing_locations(_Renamer().visit(statement))
        for statement in tree.body
        if not isinstance(statement, _IMPORTS) and _is_kept(statement)
    ]
    code = _join(kept)
    generated = _native.torch_header() + "".join(f"\n\n{kernels}" for kernels in writer.kernels)
    if clashes := _defined_names(code) & _defined_names(generated):
        raise ExportError(f"the exported file needs the name {min(clashes)}; rename it in {path}")
    imports = _needed_imports((s for s in tree.body if isinstance(s, _IMPORTS)), code)
    return _merge_imports(generated, imports) + code + "\n\n" + _native.torch_main()
