"""Small models that between them take each template to its edges."""


def chain(shape, *ops, params=None, dtype="f32"):
    """Returns a model of one input, whose first size is called batch."""

    def typed(shape):
        return {"shape": list(shape), "dtype": dtype}

    return {
        "sizes": {"batch": shape[0]},
        "inputs": {"x": typed(["batch", *shape[1:]])},
        "params": {name: typed(shape) for name, shape in (params or {}).items()},
        "ops": [op if isinstance(op, dict) else {"op": op} for op in ops],
    }


def linear(rows, depth, columns, *ops, dtype="f32"):
    product = {"op": "linear", "weight": "w", "bias": "b"}
    params = {"w": [columns, depth], "b": [columns]}
    return chain([rows, depth], product, *ops, params=params, dtype=dtype)


def looked_up(shape, words, features, *ops):
    model = chain(shape, {"op": "embedding", "weight": "w"}, *ops, params={"w": [words, features]})
    model["inputs"]["x"] |= {"dtype": "i64", "range": [0, words - 1]}
    return model


def joined(shape, *lengths, dtype="f32"):
    params = {f"p{index}": [*shape[:-1], length] for index, length in enumerate(lengths)}
    cat = {"op": "cat", "input": None, "tensors": ["x", *params], "dim": -1}
    model = chain(shape, cat, "tanh", dtype=dtype)
    for name, sizes in params.items():
        model["inputs"][name] = {"shape": ["batch", *sizes[1:]], "dtype": dtype}
    return model


def rotated(shape, dtype):
    """As a rotary embedding swaps its halves."""
    half = {"op": "narrow", "input": "x", "dim": -1, "length": shape[-1] // 2}
    return chain(
        shape,
        half | {"start": 0, "name": "first"},
        half | {"start": shape[-1] // 2},
        {"op": "neg", "name": "second"},
        {"op": "cat", "input": None, "tensors": ["second", "first"], "dim": -1},
        {"op": "mul", "other": "x"},
        dtype=dtype,
    )


def gated(rows, depth, columns, dtype="f32"):
    return chain(
        [rows, depth],
        {"op": "linear", "weight": "up", "name": "value"},
        {"op": "linear", "weight": "gate", "input": "x"},
        "silu",
        {"op": "mul", "other": "value"},
        params={"up": [columns, depth], "gate": [columns, depth]},
        dtype=dtype,
    )


def flipped(rows, depth, columns, dtype):
    """The weight is stored with its inner size first, as GPT-2's are."""
    product = {"op": "matmul", "other": "w"}
    return chain([rows, depth], product, "relu", params={"w": [depth, columns]}, dtype=dtype)


def chained(rows, depth, hidden, columns):
    ops = [{"op": "linear", "weight": "up"}, "exp", {"op": "linear", "weight": "down"}]
    return chain([rows, depth], *ops, params={"up": [hidden, depth], "down": [columns, hidden]})


def pooled(batch, tokens, depth, columns, pool, dtype="f32"):
    ops = [{"op": "linear", "weight": "w"}, "gelu", along(pool, 1)]
    return chain([batch, tokens, depth], *ops, params={"w": [columns, depth]}, dtype=dtype)


def collapsed(batch, tokens, depth, columns, dtype="f32"):
    ops = [{"op": "linear", "weight": "w"}, along("mean", 1), "tanh"]
    return chain([batch, tokens, depth], *ops, params={"w": [columns, depth]}, dtype=dtype)


def two_inputs(left, right, *ops, layout="nn", dtype="f32", size=5):
    """`left @ right`, where a "t" in `layout` stores that operand transposed."""
    inputs, flips = {}, []
    for name, shape, letter in zip("ab", (left, right), layout, strict=True):
        stored = [*shape[:-2], shape[-1], shape[-2]] if letter == "t" else list(shape)
        inputs[name] = {"shape": stored, "dtype": dtype}
        flip = {"op": "transpose", "dim0": -1, "dim1": -2} if letter == "t" else {"op": "clone"}
        flips.append(flip | {"input": name, "name": name * 2})
    product = {"op": "matmul", "input": "aa", "other": "bb"}
    ops = [op if isinstance(op, dict) else {"op": op} for op in ops]
    return {"sizes": {"batch": size}, "inputs": inputs, "ops": [*flips, product, *ops]}


def convolved(shape, weight, *ops, first=(), transposed=False, dtype="f32", **keys):
    """The ops of `first`, a convolution with a bias, and `ops`."""
    name = f"conv{'_transpose' * transposed}{len(weight) - 2}d"
    features = weight[1] * keys.get("groups", 1) if transposed else weight[0]
    layer = {"op": name, "weight": "w", "bias": "b", **keys}
    return chain(shape, *first, layer, *ops, params={"w": weight, "b": [features]}, dtype=dtype)


def joined_images(shape, channels, weight, *first, dim=1, dtype="f32", **keys):
    """A convolution of two inputs that are joined along `dim`, and then changed by `first`."""
    cat = {"op": "cat", "input": None, "tensors": ["x", "y"], "dim": dim}
    model = convolved(shape, weight, first=[cat, *first], dtype=dtype, **keys)
    other = ["batch", *shape[1:dim], channels, *shape[dim + 1 :]]
    model["inputs"]["y"] = {"shape": other, "dtype": dtype}
    return model


def normed_between(shape, features, dtype="f32"):
    """Two convolutions, with a group norm and an activation between them."""
    norm = {"op": "group_norm", "num_groups": 4, "weight": "g", "bias": "b"}
    second = {"op": "conv2d", "weight": "v", "padding": 1}
    model = convolved(shape, [features, shape[1], 3, 3], norm, "relu", second, dtype=dtype)
    for name, sizes in {"g": [features], "v": [16, features, 3, 3]}.items():
        model["params"][name] = {"shape": sizes, "dtype": dtype}
    return model


def depthwise(shape, taps, *ops, dtype="f32", **keys):
    """A depthwise layer and `ops` on channels-last images."""
    last, first = len(shape) - 1, {"op": "permute", "dims": [0, len(shape) - 1]}
    first["dims"] += range(1, last)
    stored = {"op": "permute", "dims": [0, *range(2, last + 1), 1]}
    keys |= {"first": [first], "groups": shape[-1], "dtype": dtype}
    return convolved(shape, [shape[-1], 1, *taps], *ops, stored, **keys)


def expanded(model, inner, *ops):
    """Puts a linear layer from `inner` channels, and `ops`, ahead of the model."""
    spec = model["inputs"]["x"]
    channels = spec["shape"][-1]
    shapes = {"wide": [channels, inner], "shift": [channels]}
    model["params"] |= {name: spec | {"shape": shape} for name, shape in shapes.items()}
    spec["shape"] = [*spec["shape"][:-1], inner]
    layer = {"op": "linear", "weight": "wide", "bias": "shift"}
    model["ops"][:0] = [layer, *({"op": op} for op in ops)]
    return model


def in_windows(shape, weight, *ops, **keys):
    """A convolution and `ops` between channels-last images."""
    last = len(shape) - 1
    first = [{"op": "permute", "dims": [0, last, *range(1, last)]}]
    stored = {"op": "permute", "dims": [0, *range(2, last + 1), 1]}
    return convolved(shape, weight, *ops, stored, first=first, **keys)


def branched(shape, dtype):
    """Joins a product, a convolution, a pool and what they read, ahead of a pointwise layer."""
    channels = shape[-1]
    model = in_windows(shape, [channels, channels, 1, 1], "tanh", dtype=dtype)
    stored = model["ops"].pop()
    model["ops"][-1]["name"] = "start"
    filters = {"one": [24, channels, 1, 1], "three": [40, channels, 3, 3]}
    filters["last"] = [32, 2 * channels + 64, 1, 1]
    model["params"] |= {name: {"shape": sizes, "dtype": dtype} for name, sizes in filters.items()}
    model["ops"] += [
        {"op": "conv2d", "input": "start", "weight": "one", "name": "p"},
        {"op": "conv2d", "input": "start", "weight": "three", "padding": 1, "name": "q"},
        window("max_pool2d", 3, input="start", stride=1, padding=1, name="r"),
        {"op": "cat", "tensors": ["p", "q", "r", "start"], "dim": 1},
        {"op": "conv2d", "weight": "last"},
        stored,
    ]
    return model


def added_products(rows, depths, columns, *ops, dtype="bf16"):
    """The tanh of a linear layer, plus another such layer of a second input."""
    model = linear(rows, depths[0], columns, {"op": "tanh", "name": "first"}, dtype=dtype)
    model["ops"][0]["input"] = "x"
    model["inputs"]["h"] = {"shape": ["batch", depths[1]], "dtype": dtype}
    model["params"]["u"] = {"shape": [columns, depths[1]], "dtype": dtype}
    model["ops"] += [{"op": "linear", "input": "h", "weight": "u"}, {"op": "add", "other": "first"}]
    model["ops"] += ops
    return model


def with_shortcut(shape, features, taps, dtype):
    """A strided convolution, and a pointwise one beside it."""
    model = in_windows(shape, [features, shape[-1], 1, 1], "tanh", stride=2, dtype=dtype)
    permute, *_, last, stored = model["ops"]
    permute["name"], last["name"] = "images", "shortcut"
    model["params"]["u"] = {"shape": [features, shape[-1], taps, taps], "dtype": dtype}
    layer = {"op": "conv2d", "input": "images", "weight": "u", "stride": 2, "padding": taps // 2}
    model["ops"][-1:] = [layer, {"op": "add", "other": "shortcut"}, {"op": "relu"}, stored]
    return model


def excited(model, channels, features):
    """Gates channels-last images by their means, and projects them."""
    dtype = model["inputs"]["x"]["dtype"]
    model["params"]["projection"] = {"shape": [features, channels], "dtype": dtype}
    model["ops"] += [
        {"op": "to", "dtype": dtype, "name": "images"},
        {"op": "mean", "dim": [1, 2], "keepdim": True},
        {"op": "sigmoid"},
        {"op": "mul", "other": "images"},
        {"op": "linear", "weight": "projection"},
    ]
    return model


def in_turn(*first):
    """Kernels of each kind that can run backwards. Each fills L2, so every second one does."""
    depthwise = {"op": "conv2d", "weight": "d", "padding": 1, "groups": 32}
    pool = window("max_pool2d", 3, stride=1, padding=1)
    product = [TO_CHANNELS_LAST, {"op": "linear", "weight": "p"}, FROM_CHANNELS_LAST]
    ops = ["relu", depthwise, "relu", *product, pool, along("softmax", 3)]
    model = convolved([3, 32, 24, 28], [32, 32, 3, 3], *ops, first=first, padding=1)
    model["params"] |= {"d": {"shape": [32, 1, 3, 3]}, "p": {"shape": [32, 32]}}
    return model


def attended(heads, queries, keys, depth, *ops, width=None, dtype="f32", mask=None, **options):
    """Attention and `ops`. The keys have the last of `heads`, and the queries the first."""
    shapes = {
        "q": [*heads[:2], queries, depth],
        "k": [heads[0], heads[-1], keys, depth],
        "v": [heads[0], heads[-1], keys, width or depth],
    }
    inputs = {name: {"shape": s, "dtype": dtype, "range": [-2, 2]} for name, s in shapes.items()}
    layer = {"op": "scaled_dot_product_attention", "query": "q", "key": "k", "value": "v"}
    layer |= options | {"enable_gqa": len(heads) > 2}
    if mask:
        inputs["mask"], layer["attn_mask"] = mask, "mask"
    ops = [op if isinstance(op, dict) else {"op": op} for op in ops]
    return {"sizes": {"batch": 200}, "inputs": inputs, "ops": [layer, *ops]}


def divided_last(model):
    """Spells out the softmax of `attended`, with its division after the second product."""
    model["ops"][:1] = [
        {"op": "transpose", "input": "k", "dim0": -1, "dim1": -2, "name": "columns"},
        {"op": "matmul", "input": "q", "other": "columns", "name": "scores"},
        along("amax", -1) | {"keepdim": True, "name": "top"},
        {"op": "sub", "input": "scores", "other": "top"},
        {"op": "exp", "name": "terms"},
        along("sum", -1) | {"keepdim": True, "name": "total"},
        {"op": "matmul", "input": "terms", "other": "v"},
        {"op": "div", "other": "total"},
    ]
    return model


def windowed(model, queries, keys, reach):
    """Lets each query of `attended` see the keys within `reach` of its place."""
    model["ops"][:1] = [
        {"op": "arange", "end": keys, "name": "columns"},
        {"op": "arange", "end": queries},
        {"op": "unsqueeze", "dim": 1},
        {"op": "sub", "other": "columns"},
        {"op": "square"},
        {"op": "le", "other": reach**2, "name": "near"},
        model["ops"][0] | {"attn_mask": "near"},
    ]
    return model


def self_attention(tokens, heads, depth, dtype="f32", **options):
    """A layer with a merged projection and an output projection."""
    ops = [
        {"op": "linear", "weight": "w"},
        {"op": "reshape", "shape": ["batch", tokens, 3, heads, depth]},
        {"op": "permute", "dims": [2, 0, 3, 1, 4], "name": "all"},
    ]
    for index, name in enumerate("qkv"):
        ops.append({"op": "narrow", "input": "all", "dim": 0, "start": index, "length": 1})
        ops.append({"op": "squeeze", "dim": 0, "name": name})
    ops += [
        {"op": "scaled_dot_product_attention", "query": "q", "key": "k", "value": "v", **options},
        {"op": "transpose", "dim0": 1, "dim1": 2},
        {"op": "flatten", "start_dim": 2},
        {"op": "linear", "weight": "out"},
    ]
    params = {"w": [3 * heads * depth, 40], "out": [72, heads * depth]}
    return chain([2, tokens, 40], *ops, params=params, dtype=dtype)


def rotary(tokens, heads, depth, dtype="f32", width=136):
    """Causal attention with half as many key heads, and a rotary embedding."""
    ops, params = [], {"cos": [tokens, depth], "sin": [tokens, depth]}
    half = {"op": "narrow", "dim": -1, "length": depth // 2}
    for name, count in (("q", heads), ("k", heads // 2), ("v", heads // 2)):
        params |= {f"w{name}": [count * depth, width], f"b{name}": [count * depth]}
        own = name if name == "v" else f"plain_{name}"
        ops += [
            {"op": "linear", "input": "x", "weight": f"w{name}", "bias": f"b{name}"},
            {"op": "reshape", "shape": ["batch", tokens, count, depth]},
            {"op": "transpose", "dim0": 1, "dim1": 2, "name": own},
        ]
        ops += [
            half | {"start": 0, "name": f"first_{name}"},
            half | {"input": own, "start": depth // 2},
            {"op": "neg", "name": f"second_{name}"},
            {"op": "cat", "input": None, "tensors": [f"second_{name}", f"first_{name}"], "dim": -1},
            {"op": "mul", "other": "sin", "name": f"crossed_{name}"},
            {"op": "mul", "input": own, "other": "cos"},
            {"op": "add", "other": f"crossed_{name}", "name": name},
        ] * (name != "v")
    layer = {"op": "scaled_dot_product_attention", "query": "q", "key": "k", "value": "v"}
    ops.append(layer | {"is_causal": True, "enable_gqa": True})
    return chain([2, tokens, width], *ops, params=params, dtype=dtype)


def after_rms_norm(model):
    """Puts a residual layer and its norm between the input and what reads it."""
    spec = model["inputs"]["x"]
    width = spec["shape"][-1]
    shapes = {"mixing": [width, width], "gain": [width]}
    model["params"] |= {name: spec | {"shape": shape} for name, shape in shapes.items()}
    model["ops"] = [
        {"op": "linear", "weight": "mixing"},
        {"op": "add", "other": "x"},
        {"op": "rms_norm", "normalized_shape": [width], "weight": "gain", "name": "normed"},
        *(op | {"input": "normed"} if op.get("input") == "x" else op for op in model["ops"]),
    ]
    return model


def window(op, size, **keys):
    return {"op": op, "kernel_size": size, **keys}


def along(op, dim):
    return {"op": op, "dim": dim}


def scheduled_for(multiprocessors):
    """Few multiprocessors give a small product the schedule of a large one."""
    return f"--multiprocessors={multiprocessors}"


def forced(template, **numbers):
    return "--schedule=" + ",".join(f"{template}.{name}={n}" for name, n in numbers.items())


def permuted(shape, columns, split, order, *ops, dtype="f32"):
    """A product whose last size is `split`, and whose dimensions are then put in `order`."""
    return chain(
        shape,
        {"op": "linear", "weight": "w"},
        {"op": "reshape", "shape": ["batch", *shape[1:-1], *split]},
        {"op": "permute", "dims": order},
        *ops,
        params={"w": [columns, shape[-1]]},
        dtype=dtype,
    )


def with_table(model, shape):
    """Adds a parameter to the result."""
    model["params"]["table"] = {"shape": shape}
    model["ops"].append({"op": "add", "other": "table"})
    return model


HEADS, TRANSPOSED = [0, 2, 1, 3], [0, 2, 3, 1]
OWN = "--avoid-library"
GROUP_NORM = {"op": "group_norm", "num_groups": 12}
TO_F32 = {"op": "to", "dtype": "f32"}
TRANSPOSE = {"op": "transpose", "dim0": 1, "dim1": 2}
SQUARE = [TRANSPOSE, {"op": "matmul", "other": "x"}]
FROM_CHANNELS_LAST = {"op": "permute", "dims": [0, 3, 1, 2]}
TO_CHANNELS_LAST = {"op": "permute", "dims": [0, 2, 3, 1]}
IEEE, TF32, ONE = "--precision=ieee", "--precision=tf32", scheduled_for(1)


def tiled(**numbers):
    return forced("convolution", **numbers)


# Each is a model and the flags of Exercise.cpp.
EDGES = {
    "attention-ragged": (attended([1, 3], 140, 331, 64, "relu"), scheduled_for(2)),
    "attention-causal": (attended([1, 4, 2], 260, 260, 128, is_causal=True), scheduled_for(2)),
    "attention-windowed": (windowed(attended([1, 2], 270, 500, 32), 270, 500, 70), ONE),
    "attention-masked-bf16": (
        attended(
            [2, 2], 70, 384, 80, dtype="bf16", mask={"shape": [2, 1, 70, 384], "dtype": "bool"}
        ),
        ONE,
    ),
    "attention-biased-tf32": (attended([1, 2], 33, 290, 20, width=5, mask=[2, 33, 290]), TF32),
    "attention-widest": (attended([1, 1], 20, 100, 256, width=200),),
    "attention-widest-f16": (attended([1, 2], 130, 150, 256, dtype="f16", is_causal=True), ONE),
    "attention-few-queries": (attended([1, 2], 3, 1100, 64, "relu"), scheduled_for(8)),
    "attention-shares-bf16": (
        windowed(attended([1, 1], 150, 700, 32, dtype="bf16"), 150, 700, 200),
        forced("attention", shares=3),
        scheduled_for(2),
    ),
    "attention-paired": (attended([1, 3], 140, 200, 32, "relu", dtype="bf16"), ONE),
    "attention-rotary": (rotary(70, 4, 128), ONE),
    "attention-rotary-one-key-head": (rotary(70, 2, 128), ONE),
    "attention-rotary-bf16": (rotary(150, 4, 16, dtype="bf16"), ONE),
    "attention-deferred-norm": (after_rms_norm(rotary(70, 8, 64, "bf16", width=1024)), ONE),
    "attention-divided-last": (divided_last(attended([2, 2], 70, 90, 16)), ONE),
    "attention-in-place": (self_attention(50, 2, 64), ONE),
    "attention-projected": (self_attention(70, 2, 32, is_causal=True), ONE),
    "attention-projected-f16": (self_attention(70, 2, 32, dtype="f16", is_causal=True), ONE),
    "attention-in-place-bf16": (self_attention(50, 3, 16, dtype="bf16"), ONE),
    "elementwise-odd": (chain([7, 1031], "gelu", dtype="bf16"),),
    "elementwise-transposing": (chain([3, 70, 52], TRANSPOSE, "tanh", dtype="f16"),),
    "elementwise-in-turns": (chain([2100, 40], "tanh"), scheduled_for(1)),
    "elementwise-joined": (joined([5, 3, 24], 8, 40, 16, dtype="bf16"),),
    "elementwise-joined-odd": (joined([5, 3, 12], 8, 3, 1),),
    "elementwise-rotated": (rotated([9, 48], dtype="f16"),),
    "row-short": (chain([131, 3], along("softmax", 1)),),
    "row-of-a-block": (chain([3, 4100], along("log_softmax", 1), dtype="f16"),),
    "row-of-a-cluster": (chain([3, 60001], along("softmax", 1)),),
    "row-streamed": (chain([2, 60001], along("softmax", 1)), "--arch=80"),
    "row-in-runs": (chain([1, 200003], along("logsumexp", 1)),),
    "column": (chain([259, 37], {"op": "batch_norm", "training": True}),),
    "column-in-runs": (chain([9001, 12], along("amax", 0)),),
    "column-recomputed": (chain([9001, 12], {"op": "batch_norm", "training": True}),),
    "few-columns": (linear(67, 300, 1, "tanh"),),
    "few-columns-in-f64": (linear(67, 4100, 50, along("mean", 1), "gelu"),),
    "plain-deep": (collapsed(13, 40, 300, 37),),
    "plain-deep-f16": (collapsed(70, 40, 67, 20, dtype="f16"),),
    "plain-tiled": (collapsed(70, 40, 67, 130), scheduled_for(2)),
    "library-two-inputs": (chain([5, 9, 17], *SQUARE, "tanh"),),
    "library-ieee": (linear(33, 70, 50, "relu"), "--precision=ieee"),
    "library-through-ptx": (linear(33, 70, 50, along("softmax", 1)), "--arch=80"),
    "product-one-row": (linear(1, 2048, 96, "tanh"),),
    "product-odd": (linear(131, 67, 101, "mish"), scheduled_for(2)),
    "product-tf32": (linear(150, 300, 200, "relu"), "--precision=tf32", scheduled_for(2)),
    "product-tf32-scaled": (linear(150, 301, 200, "gelu"), TF32, scheduled_for(2)),
    "product-group-norm": (linear(150, 128, 288, GROUP_NORM), scheduled_for(2)),
    "product-reduced": (linear(150, 128, 301, "tanh", along("logsumexp", 1)), scheduled_for(2)),
    "product-pooled": (pooled(5, 48, 72, 200, "mean"), scheduled_for(2)),
    "product-pooled-odd": (pooled(7, 20, 40, 101, "logsumexp", dtype="bf16"),),
    "product-residual": (linear(150, 100, 100, {"op": "add", "other": "x"}), scheduled_for(2)),
    "product-gated": (gated(150, 192, 200), scheduled_for(2)),
    "product-gated-bf16": (gated(150, 192, 200, dtype="bf16"), scheduled_for(2)),
    "product-flipped-f16": (flipped(150, 100, 200, dtype="f16"), scheduled_for(2)),
    "product-shared-epilogue": (
        linear(277, 192, 104, "gelu"),
        forced("product", tile_rows=128, own_rows=4),
        scheduled_for(2),
    ),
    "product-shared-reduction": (
        linear(277, 192, 104, along("softmax", 1)),
        forced("product", tile_rows=128, own_rows=4),
        scheduled_for(2),
    ),
    "column-kept": (chain([3, 500, 70], along("softmax", 1)), scheduled_for(1)),
    "two-nn": (two_inputs([150, 201], [201, 200], "relu"), OWN, scheduled_for(1)),
    "two-nt": (two_inputs([2, 130, 99], [2, 99, 141], "relu", layout="nt"), OWN, scheduled_for(1)),
    "two-tn": (two_inputs([2, 248, 300], [2, 300, 248], layout="tn"), OWN, scheduled_for(2)),
    "two-tt": (two_inputs([3, 136, 70], [70, 130], "tanh", layout="tt"), OWN, scheduled_for(1)),
    "two-shared-input": (two_inputs([130, 70], [3, 70, 136], "tanh"), OWN, scheduled_for(1)),
    "two-shares": (two_inputs([248, 4100], [4100, 120], layout="tn"), OWN, scheduled_for(16)),
    "two-tf32": (
        two_inputs([2, 376, 50], [2, 50, 376], "relu", layout="tn"),
        OWN,
        "--precision=tf32",
        scheduled_for(2),
    ),
    "two-bf16": (
        two_inputs([2, 248, 301], [2, 301, 504], "relu", layout="tn", dtype="bf16"),
        OWN,
        scheduled_for(2),
    ),
    "two-f16-pooled": (
        two_inputs([3, 112, 67], [3, 67, 120], "tanh", along("mean", 1), dtype="f16"),
        OWN,
        scheduled_for(1),
    ),
    "two-softmax": (
        two_inputs([3, 130, 64], [3, 64, 120], along("softmax", 2)),
        OWN,
        scheduled_for(1),
    ),
    "joined-in-place": (branched([3, 11, 14, 32], "bf16"),),
    "joined-in-place-f32": (branched([2, 9, 21, 16], "f32"), TF32),
    "turns": (in_turn(), TF32, ONE),
    "turns-reversed": (in_turn(along("softmax", 3)), TF32, ONE),
    "windows": (
        in_windows([5, 13, 13, 64], [72, 64, 3, 3], "relu", stride=2, padding=1),
        TF32,
        ONE,
    ),
    "windows-odd": (
        in_windows(
            [3, 23, 18, 72],
            [136, 72, 3, 2],
            stride=[2, 3],
            dilation=[1, 2],
            padding=[2, 1],
            dtype="bf16",
        ),
        forced("product", tile_rows=128, cluster_columns=2),
        scheduled_for(2),
    ),
    "windows-line": (in_windows([9, 17, 200], [64, 200, 5], "gelu", padding=3, dtype="f16"), ONE),
    "windows-one-tap": (in_windows([9, 9, 14, 40], [24, 40, 1, 1], stride=2, dtype="bf16"), ONE),
    "pair": (added_products(700, [40, 136], 200), ONE),
    "pair-few-rows": (added_products(5, [200, 72], 44, dtype="f16"),),
    "pair-down": (
        added_products(300, [72, 24], 100, dtype="f32"),
        TF32,
        forced("product", tile_rows=128, tile_columns=96, cluster_rows=2),
        scheduled_for(2),
    ),
    "pair-across": (
        added_products(300, [64, 64], 300),
        forced("product", tile_columns=256, cluster_columns=2, finishers=0),
        scheduled_for(2),
    ),
    "pair-reduced": (added_products(300, [64, 64], 48, along("softmax", 1)), ONE),
    "pair-shortcut": (with_shortcut([5, 13, 14, 64], 72, 3, "bf16"), ONE),
    "pair-shortcut-f32": (with_shortcut([5, 13, 14, 64], 72, 3, "f32"), TF32, ONE),
    # Its weight is tall enough to be scaled again where it is split, in f64.
    "product-folded": (linear(9, 64, 4096, {"op": "mul", "other": 0.3}), scheduled_for(132)),
    "product-chained": (chained(70, 40, 192, 520), scheduled_for(2)),
    "window-depthwise": (
        convolved([3, 20, 14, 16], [20, 1, 3, 3], "silu", groups=20, padding=1, dtype="bf16"),
        ONE,
    ),
    "window-channels-last": (
        convolved(
            [2, 13, 11, 70],
            [70, 1, 7, 7],
            TO_CHANNELS_LAST,
            first=[FROM_CHANNELS_LAST],
            groups=70,
            padding=3,
        ),
        ONE,
    ),
    "depthwise-wide": (depthwise([2, 13, 17, 72], [7, 7], padding=3), scheduled_for(2)),
    "depthwise-strided": (
        depthwise([3, 19, 23, 48], [3, 5], "silu", stride=[2, 3], dilation=[2, 1], dtype="f16"),
        ONE,
    ),
    "depthwise-line": (depthwise([2, 301, 16], [9], "relu", padding=4, dtype="bf16"), ONE),
    "depthwise-excited": (
        excited(depthwise([3, 21, 18, 24], [3, 3], "silu", padding=1), 24, 40),
        TF32,
        ONE,
    ),
    "depthwise-excited-bf16": (
        excited(depthwise([2, 14, 14, 80], [5, 5], padding=2, dtype="bf16"), 80, 24),
        scheduled_for(2),
    ),
    "depthwise-expanded": (
        expanded(depthwise([3, 29, 31, 96], [3, 3], "silu", stride=2, padding=1), 12, "silu"),
        TF32,
        ONE,
    ),
    "depthwise-expanded-excited": (
        expanded(excited(depthwise([2, 15, 18, 48], [5, 5], padding=2), 48, 24), 40, "sigmoid"),
        TF32,
        scheduled_for(2),
    ),
    "depthwise-expanded-bf16": (
        expanded(depthwise([2, 21, 13, 160], [3, 3], "gelu", padding=1, dtype="bf16"), 72),
        ONE,
    ),
    "depthwise-expanded-line": (
        expanded(depthwise([2, 301, 64], [7], dilation=2, padding=6, dtype="f16"), 16, "relu"),
        ONE,
    ),
    "window-dense": (convolved([3, 13, 15, 21], [24, 13, 3, 3], "relu", stride=[1, 2]), IEEE, ONE),
    "window-long-sum": (convolved([2, 130, 90], [6, 130, 37], dilation=2, padding=9), IEEE, ONE),
    "window-transposed": (
        convolved(
            [2, 6, 3, 4, 5],
            [6, 4, 2, 3, 5],
            transposed=True,
            groups=2,
            stride=[3, 4, 2],
            dilation=[1, 2, 3],
            padding=1,
            output_padding=1,
            dtype="f16",
        ),
        "--arch=80",
        ONE,
    ),
    "window-max-pool": (chain([3, 20, 31, 32], window("max_pool2d", 3, stride=2, padding=1)), ONE),
    "window-mean-pool": (
        chain(
            [2, 9, 13, 14, 20],
            window("avg_pool3d", 6, padding=2, ceil_mode=True, count_include_pad=False),
            "tanh",
            dtype="f16",
        ),
    ),
    "window-interpolation": (
        chain([3, 5, 13, 10], {"op": "interpolate", "size": [31, 24], "mode": "bilinear"}),
        ONE,
    ),
    "window-reflection": (
        chain(
            [3, 9, 7, 40], FROM_CHANNELS_LAST, {"op": "pad", "pad": [3, 2, 1, 8], "mode": "reflect"}
        ),
        ONE,
    ),
    "conv-odd": (convolved([3, 13, 15, 21], [21, 13, 3, 3], "mish", padding=1), ONE),
    "conv-flat": (
        convolved([2, 16, 9, 18], [32, 16, 3, 3], "relu"),
        TF32,
        tiled(shape=2, width=2, consumers=3, draws=1),
        scheduled_for(2),
    ),
    "conv-three-channels": (
        convolved([2, 3, 5, 12, 20], [16, 3, 3, 3, 3], along("softmax", 1), stride=[1, 2, 1]),
        TF32,
        ONE,
    ),
    "conv-pairs": (
        convolved([2, 3, 9, 24], [16, 3, 3, 3], "relu", padding=1),
        tiled(joins=1),
        ONE,
    ),
    "conv-one-channel": (
        convolved([3, 1, 301], [10, 1, 10], "gelu", stride=5, dilation=2, dtype="f16"),
        ONE,
    ),
    # The groups together have as many channels as a tile, and each has fewer.
    "conv-narrow-groups": (convolved([2, 32, 5, 6], [8, 16, 3, 3], groups=2), ONE),
    "conv-slices": (convolved([2, 150, 70], [24, 150, 3], "tanh"), tiled(slice=4), ONE),
    "conv-streamed": (
        convolved([2, 64, 9, 12], [100, 64, 5, 5], "relu", padding=2, dtype="bf16"),
        tiled(columns=128, consumers=2),
        scheduled_for(2),
    ),
    "conv-streamed-fp32": (
        convolved([1, 48, 9, 12], [64, 48, 5, 5], padding=1),
        tiled(columns=64, slice=6),
        ONE,
    ),
    "conv-groups": (
        convolved([2, 30, 11, 13], [36, 10, 3, 2], "silu", groups=3, stride=2, dtype="bf16"),
        scheduled_for(2),
    ),
    "conv-channels-last": (
        convolved(
            [2, 13, 11, 24],
            [40, 24, 3, 3],
            "relu",
            TO_CHANNELS_LAST,
            first=[FROM_CHANNELS_LAST],
            padding=1,
        ),
        TF32,
        ONE,
    ),
    "conv-stem-bf16": (
        convolved([2, 3, 23, 20], [56, 3, 5, 5], TO_CHANNELS_LAST, stride=2, dtype="bf16"),
        ONE,
    ),
    "conv-stem-f16": (convolved([2, 3, 9, 20], [20, 3, 3, 3], TO_CHANNELS_LAST, dtype="f16"), ONE),
    "conv-stem-odd": (convolved([2, 3, 9, 20], [13, 3, 3, 3], TO_CHANNELS_LAST), TF32, ONE),
    "conv-transposed": (
        convolved(
            [2, 16, 3, 6, 9],
            [16, 24, 3, 2, 5],
            "sigmoid",
            transposed=True,
            stride=[2, 3, 2],
            padding=1,
            output_padding=1,
        ),
        TF32,
        tiled(consumers=2),
        ONE,
    ),
    "conv-transposed-pooled": (
        convolved(
            [2, 3, 4, 8, 10],
            [3, 16, 3, 3, 3],
            window("max_pool3d", 2),
            along("logsumexp", 1),
            transposed=True,
            stride=2,
            padding=1,
        ),
        TF32,
        ONE,
    ),
    "conv-joined": (
        convolved([2, 8, 7, 12], [8, 16, 3, 4], transposed=True, stride=2, padding=1),
        tiled(joins=1),
        ONE,
    ),
    "conv-along-rows": (
        convolved(
            [2, 8, 6, 12],
            [8, 20, 3, 3],
            {"op": "layer_norm", "normalized_shape": [23]},
            window("avg_pool2d", [2, 1]),
            transposed=True,
            stride=2,
            padding=1,
        ),
        TF32,
        ONE,
    ),
    "conv-row-maxima": (
        convolved([2, 8, 12, 20], [12, 8, 3, 3], along("amax", 3), "tanh", dtype="bf16"),
        ONE,
    ),
    "conv-residual": (
        convolved([2, 16, 10, 12], [16, 16, 3, 3], {"op": "add", "other": "x"}, padding=1),
        ONE,
    ),
    "conv-pooled": (
        convolved([2, 8, 21, 37], [24, 8, 3, 3], "tanh", window("avg_pool2d", 2), "mish"),
        ONE,
    ),
    "conv-summed": (
        convolved([3, 8, 19, 30], [20, 8, 3, 3], "gelu", along("mean", [2, 3]), dtype="f16"),
        scheduled_for(2),
    ),
    "conv-summed-narrow": (
        convolved([2, 8, 24, 7], [8, 8, 3, 3], "gelu", along("mean", [2, 3]), dtype="f16"),
        tiled(shape=0),
        ONE,
    ),
    "conv-softmax-summed": (
        convolved([2, 8, 12, 13], [12, 8, 3, 3], along("softmax", 1), along("mean", [2, 3])),
        ONE,
    ),
    "conv-reduced-and-added": (
        chain(
            [2, 8, 6, 18],
            {"op": "conv2d", "weight": "w"},
            along("amin", 1),
            {"op": "add", "other": "p"},
            params={"w": [8, 8, 3, 3], "p": [4, 16]},
        ),
        ONE,
    ),
    "conv-widest": (
        convolved(
            [5, 64, 136], [264, 136, 3], first=[{"op": "permute", "dims": [0, 2, 1]}], stride=2
        ),
        TF32,
        tiled(columns=256),
        scheduled_for(2),
    ),
    "conv-normalized": (
        convolved([2, 8, 18, 21], [24, 8, 3, 3], "sigmoid", GROUP_NORM, "hardswish"),
        TF32,
        ONE,
    ),
    "conv-two-sources": (joined_images([2, 16, 9, 12], 32, [24, 48, 3, 3], padding=1), ONE),
    "conv-two-sources-last": (
        joined_images(
            [2, 9, 11, 32], 16, [24, 48, 3, 3], "relu", FROM_CHANNELS_LAST, dim=3, padding=2
        ),
        TF32,
        ONE,
    ),
    "conv-two-sources-gathered": (
        joined_images([2, 16, 70], 16, [8, 32, 3], "exp", dtype="f16", padding=1),
        ONE,
    ),
    "conv-norm-in-loader": (normed_between([2, 64, 14, 18], 32), TF32, scheduled_for(2)),
    "conv-norm-in-loader-bf16": (normed_between([3, 64, 12, 26], 64, dtype="bf16"), ONE),
    "product-of-patches": (convolved([2, 3, 35, 50], [40, 3, 16, 16], "gelu", stride=16),),
    "product-shares": (linear(70, 1032, 40, "mish", dtype="f16"), forced("product", splits=4)),
    "product-wide": (
        linear(250, 200, 300, dtype="bf16"),
        forced("product", tile_rows=128, tile_columns=256),
    ),
    "product-clusters-down": (
        linear(300, 200, 100, "mish", dtype="bf16"),
        forced("product", cluster_rows=2),
        scheduled_for(2),
    ),
    "product-clusters-across": (
        linear(100, 200, 300, "mish", dtype="bf16"),
        forced("product", cluster_columns=2),
        scheduled_for(2),
    ),
    "product-overlapped": (
        linear(300, 200, 100, "mish"),
        forced("product", finishers=1),
        scheduled_for(2),
    ),
    "product-split-on-chip": (linear(70, 520, 40, "mish"),),
    "product-split-ahead": (
        linear(150, 200, 520, "mish"),
        forced("product", tile_rows=128, tile_columns=128),
        scheduled_for(2),
    ),
    "product-heads": (permuted([3, 50, 40], 96, [3, 32], HEADS, dtype="bf16"), scheduled_for(2)),
    "product-heads-odd": (with_table(permuted([3, 50, 40], 57, [3, 19], HEADS), [3, 50, 19]),),
    "product-transposed": (
        with_table(permuted([3, 50, 40], 140, [1, 140], TRANSPOSED, "tanh"), [140, 50]),
        scheduled_for(2),
    ),
    "product-transposed-odd": (
        permuted([2, 77, 40], 51, [3, 17], TRANSPOSED, dtype="f16"),
        forced("product", finishers=1),
    ),
    "two-transposed": (
        two_inputs([3, 70, 40], [3, 40, 72], "relu", TRANSPOSE, dtype="bf16"),
        OWN,
        scheduled_for(1),
    ),
    "lookup-rows": (looked_up([9, 7], 40, 72, {"op": "layer_norm", "normalized_shape": [72]}),),
    "lookup-odd": (looked_up([9, 7], 40, 5, "tanh", along("amax", 0)),),
    "line-summed": (chain([3, 4500], along("cumsum", 1)),),
    "line-summed-down": (chain([2, 259, 37], along("cumsum", 1), dtype="bf16"),),
    "line-searched": (chain([9, 4500], along("argmax", 1), TO_F32),),
    "line-searched-down": (chain([259, 37], along("argmin", 0), TO_F32), forced("line", lanes=8)),
    "row-forced": (chain([9, 1000], along("softmax", 1)), forced("row", lanes=96)),
    "column-forced": (
        chain([259, 37], along("softmax", 0)),
        forced("column", threads=512, lanes=4),
    ),
}

ROW_COUNTS = "--rows=0,1,2,63,64,65,256,257,1024,1025"

OPEN_ROWS = {
    "product": (linear(100, 520, 72, "tanh"),),
    "product-bf16": (linear(100, 136, 72, along("softmax", 1), dtype="bf16"),),
    "library-through-ptx": (linear(100, 40, 72, "tanh"), "--arch=80"),
    "column": (chain([100, 37], along("softmax", 0)),),
    "product-pooled": (pooled(100, 8, 16, 40, "amax"),),
    "plain-deep": (collapsed(100, 24, 66, 70),),
    "two-batches": (
        two_inputs(["batch", 60, 40], ["batch", 40, 64], "tanh"),
        OWN,
        scheduled_for(1),
    ),
    "two-inner-nn": (
        two_inputs([70, "batch"], ["batch", 72], size=600),
        OWN,
        forced("product", splits=3),
    ),
    "two-inner-tn": (two_inputs([2, 72, "batch"], [2, "batch", 64], layout="tn", size=99), OWN),
    "two-inner-bf16": (
        two_inputs([9, "batch"], ["batch", 40], "tanh", layout="nt", dtype="bf16", size=99),
        OWN,
    ),
    "two-inner-tf32": (two_inputs(["batch", "batch"], ["batch", 64], size=99), OWN, TF32),
    "product-heads": (permuted([100, 2, 16], 32, [2, 16], HEADS),),
    "product-transposed": (linear(100, 24, 40, {"op": "transpose", "dim0": 0, "dim1": 1}),),
    "lookup": (looked_up([100], 40, 72, "tanh"),),
    "line": (chain([100, 37], along("cumsum", 0)),),
    "transposing": (chain([100, 17, 20], TRANSPOSE, "tanh"),),
    "windows": (in_windows([100, 3, 2, 64], [16, 64, 2, 2], padding=[0, 1], dtype="bf16"), ONE),
    "pair": (added_products(100, [24, 72], 40), ONE),
    "joined-in-place": (branched([100, 2, 3, 16], "bf16"),),
    "conv": (convolved([100, 8, 9], [16, 8, 3], "relu"),),
    "window": (convolved([100, 2, 9], [16, 2, 3], window("max_pool1d", 2), stride=2), IEEE),
}
