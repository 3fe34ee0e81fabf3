//===- ProductOps.td - The tensor-core product -------------*- tablegen -*-===//

#ifndef FUSER_KERNELDIALECT_PRODUCTOPS_TD
#define FUSER_KERNELDIALECT_PRODUCTOPS_TD

include "fuser/KernelDialect/Base.td"
include "fuser/KernelDialect/ProductEnums.td"

def Kernel_PackedProductOp : Kernel_Op<"packed_product"> {
  let summary = "Slices of a product on the tensor cores";
  let description = [{
    `input` is `[..., M, P]` and `weight` is `[..., N, Q]`, laid out as by
    `pack`; a `plain` one may lack its padding. Each has one matrix, or one for
    each of the result's. A transposed one is `[..., K, M]` or `[..., K, N]`,
    and has only its `hi`. With two terms the product is
    `hi·hi + hi·lo + lo·hi`. Result `i` is its columns from `starts[i]`.
    If `swaps[i]` is not 0, each column then trades places with that whose
    number differs in this bit; another result has them in their order.
    Plain operands in f32 may be rounded to TF32.

    With `windows`, a plain `input` is images, `[M, y, x, C]`, and the product
    has a row for each window over them. The attribute has the taps, the stride,
    the dilation, `before` and `after` of y and of x. A row of the weight has
    the channels of each tap in turn, padded to whole lines if there are several.

    Formats other than `plain` stand for f32 operands, and sums that faint or
    infinite elements would spoil are computed from those. Each row of the
    weight then counts as divided by its size, so that no result can overflow.
    `aids` holds the input's further tensors, and then the weight's:

    | Format | Aids |
    |---|---|
    | `plain` | None for the input. For the weight, any further matrices, whose rows follow its own. No result spans two |
    | `scaled` | For each *run*, which is a row or 64 of its terms: its size over 2^28, with the count of its faint elements in the mantissa. Then the operand in f32, as from `spill` unless it is transposed. Then its `lo`, if it is transposed and has one |
    | `noted` | For each row: no less than the number of its notes, and not 0 if it is plain. Then the notes, as from `pack_weight`. Then, if it has them, `[N, K]` marks in bf16: an infinity that meets one that is not 0 gives NaN |
    | `split_on_chip` | The factor of each column, padded to a multiple of 64. Then, if it has one, a scalar to subtract first. The input is f32 |
  }];
  let arguments = (ins Fuser_Tensor:$input, Fuser_Tensor:$weight,
      Variadic<Fuser_Tensor>:$aids, I64Attr:$terms, DenseI64ArrayAttr:$starts,
      DefaultValuedAttr<Kernel_OperandFormat, "::fuser::OperandFormat::Plain">:$input_format,
      DefaultValuedAttr<Kernel_OperandFormat, "::fuser::OperandFormat::Plain">:$weight_format,
      UnitAttr:$input_transposed, UnitAttr:$weight_transposed,
      OptionalAttr<DenseI64ArrayAttr>:$swaps,
      OptionalAttr<DenseI64ArrayAttr>:$windows);
  let results = (outs Variadic<Fuser_Tensor>:$slices);
  let assemblyFormat = [{
    operands `terms` $terms `starts` $starts (`input` $input_format^)?
    (`weight` $weight_format^)? attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// The terms that the kernel adds up at a time.
    static constexpr int64_t kBlockTerms = 64;
    /// The share of a run's scale that each faint element adds to it.
    static constexpr double kFaintStep = 0x1p-23;

    /// If not, all leading dimensions of the input count as its rows.
    bool isBatched();
    /// Whether it is all of one product, of two matrices of plain rows whose
    /// length is static. Those of the input may be windows.
    bool isPlain();
    /// There are none without `windows`.
    WindowAxes getAxes();

    /// A vector stays whole, and a tile holds both columns.
    static bool canSwap(int64_t distance) {
      return distance >= 8 && distance <= 64 && llvm::isPowerOf2_64(distance);
    }
    /// It is 0 for a result with its columns in their order.
    int64_t getSwap(mlir::Value result);
    /// That of the others, which is the same for all.
    int64_t getSwap();
    /// The result that has the same columns in their order.
    mlir::Value getUnswapped(mlir::Value result);
  }];
  let hasVerifier = 1;
}

#endif // FUSER_KERNELDIALECT_PRODUCTOPS_TD
