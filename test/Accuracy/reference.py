"""Evaluates a model file with PyTorch, and measures a result as the accuracy contract does."""

import math

import torch
import torch.nn.functional as F

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
TENSOR_KEYS = ("input", "other", "weight", "bias", "running_mean", "running_var")
ALWAYS_ALLOWED = {"fp32": 1e-6, "ieee": 1e-6, "tf32": 1e-3}


def resolve(value, sizes):
    """Replaces the names of sizes by their values."""
    if isinstance(value, list):
        return [resolve(item, sizes) for item in value]
    if isinstance(value, str) and value in sizes:
        size = resolve(sizes[value], sizes)
        return math.prod(size) if isinstance(size, list) else size
    return value


def declarations(model):
    for section in ("inputs", "params"):
        for name, spec in model.get(section, {}).items():
            yield section, name, spec if isinstance(spec, dict) else {"shape": spec}


def with_dtype(model, dtype):
    typed = model | {"inputs": {}, "params": {}}
    for section, name, spec in declarations(model):
        typed[section][name] = spec | {"dtype": dtype}
    return typed


def literal(values):
    """Reads nested lists of numbers, in which "nan", "inf" and "-inf" are strings."""
    return [literal(item) for item in values] if isinstance(values, list) else float(values)


def follow_recipe(matrix, recipe):
    """Scales "rows" and "columns" by ramps of powers of ten, then applies "set"."""
    for dim, key in enumerate(("rows", "columns")):
        ramp = torch.logspace(*recipe.get(key, (0, 0)), matrix.shape[dim])
        matrix = matrix * ramp.unsqueeze(1 - dim)
    for row, column, value in recipe.get("set", []):
        matrix[slice(None) if row is None else row, column] = float(value)
    return matrix


def make_data(model, given):
    """Returns random tensors, but for those that `given` has as values or as a recipe."""
    generator = torch.Generator().manual_seed(0)
    data = {}
    for section, name, spec in declarations(model):
        shape = resolve(spec["shape"], model.get("sizes", {}))
        bound = max(shape[-1], 1) ** -0.5 if section == "params" and len(shape) > 1 else 1
        low, high = spec.get("range", (-bound, bound))
        tensor = torch.empty(shape).uniform_(low, high, generator=generator)
        if isinstance(given.get(name), dict):
            tensor = follow_recipe(tensor, given[name])
        elif name in given:
            tensor = torch.tensor(literal(given[name])).reshape(shape)
        data[name] = tensor.to(DTYPES[spec.get("dtype", "f32")])
    return data


def call(op, first, keys):
    """Calls PyTorch's function with the defaults of the model file."""
    if op == "cat":
        return torch.cat(**keys)
    if op == "to":
        return first if first.dtype == torch.float64 else first.to(DTYPES[keys["dtype"]])
    if op in ("minimum", "maximum"):
        sides = (first, keys["other"])
        tensor = next(side for side in sides if torch.is_tensor(side))
        first, keys["other"] = (s if torch.is_tensor(s) else tensor.new_full((), s) for s in sides)
    if op == "dropout":
        keys["training"] = False
    if op == "rms_norm":
        keys.setdefault("eps", torch.finfo(torch.float32).eps)
    if op == "batch_norm" and keys.get("training"):
        keys.update(running_mean=None, running_var=None)
    return (getattr(F, op, None) or getattr(torch, op))(first, **keys)


def evaluate(model, data):
    values = dict(data)
    last = values[next(iter(model["inputs"]))]
    for step in model["ops"]:
        keys = {}
        for key, value in step.items():
            if key in TENSOR_KEYS and isinstance(value, str):
                keys[key] = values[value]
            elif key == "tensors":
                keys[key] = [values[name] for name in value]
            elif key not in ("op", "name") and value is not None:
                keys[key] = resolve(value, model.get("sizes", {}))
        last = values[step.get("name")] = call(step["op"], keys.pop("input", last), keys)
    outputs = {name: values[name] for name in model.get("outputs", [])} or {"output": last}
    return {name: tensor.cpu() for name, tensor in outputs.items()}


def evaluate_eager_and_exact(model, data, device, precision="fp32"):
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    eager = evaluate(model, {name: tensor.to(device) for name, tensor in data.items()})
    torch.backends.cuda.matmul.allow_tf32 = False
    return eager, evaluate(model, {name: tensor.double() for name, tensor in data.items()})


def is_same(a, b):
    return (a == b) | (a.isnan() & b.isnan())


def measure_error(result, exact):
    """Returns the relative error in the 2-norm; infinity if a NaN or an infinity is misplaced."""
    rounded = exact.to(result.dtype)
    finite = rounded.isfinite()
    if not is_same(result, rounded)[~finite].all():
        return math.inf
    error = (result[finite] - exact[finite]).norm() / exact[finite].norm().clamp(min=1e-30)
    return error.nan_to_num(math.inf, math.inf).item()


def get_allowed_error(eager, exact, precision):
    error = measure_error(eager, exact)
    return max(2 * error if math.isfinite(error) else 0, ALWAYS_ALLOWED[precision])
