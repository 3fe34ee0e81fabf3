//===- KernelOps.td - Internal ops that shape kernels ------*- tablegen -*-===//
//
// These ops appear only on the way to CUDA, and may change in any release.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_DIALECT_KERNELOPS_TD
#define FUSER_DIALECT_KERNELOPS_TD

include "fuser/Dialect/Base.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

def Fuser_PartialReduceOp : Fuser_Op<"partial_reduce"> {
  let summary = "Internal: reduces each run of `chunk` elements along a dimension";
  let description = [{
    A static dimension shrinks from `L` to `ceil(L / chunk)`; the last run may
    be short. A dynamic one shrinks to the result's static size, with runs of as
    few chunks as cover it; the last ones may be empty. A partial `mean` divides
    by `L`, so its results add up to the mean.
  }];
  let arguments = (ins Fuser_ReductionKind:$kind, Fuser_Tensor:$input,
                       I64Attr:$dim, I64Attr:$chunk);
  let assemblyFormat = [{
    $kind $input `dim` $dim `chunk` $chunk attr-dict `:` type($input) `->`
    type($result)
  }];
  let hasVerifier = 1;
}

def Fuser_PackOp : Fuser_Op<"pack"> {
  let summary = "Internal: lays out an operand for the tensor cores";
  let description = [{
    Turns each row into lines of 64 16-bit numbers, padded with zeros. With one
    term, a line holds 64 rounded elements. With two, it holds 32 rounded
    elements (`hi`) and then what the rounding took from each (`lo`).
  }];
  let arguments = (ins Fuser_Tensor:$input, I64Attr:$terms);
  let assemblyFormat = [{
    $input `terms` $terms attr-dict `:` type($input) `->` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "int64_t":$terms,
                                 "::mlir::Type":$elementType)>];
  let extraClassDeclaration = [{
    static constexpr int64_t kLineElements = 64;
    /// A scaled row has its largest value in this binade, just within f16.
    static constexpr double kScaledSize = 0x1p14;

    /// An element of a scaled row is *faint* if it is not 0 but below this.
    /// Packing then drops digits that the precision needs.
    static double getFaintLimit(int64_t terms) {
      return terms == 2 ? 0x1p-4 : 0x1p-14;
    }
  }];
  let hasVerifier = 1;
}

def Fuser_SpillOp : Fuser_Op<"spill"> {
  let summary = "Internal: stores the rows that have faint elements";
  let description = [{
    The result is `input` in each row whose `faint` is not 0, and undefined in
    the others, which cost no memory traffic.
  }];
  let arguments = (ins Fuser_Tensor:$input, Fuser_Tensor:$faint);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Fuser_PackWeightOp : Fuser_Op<"pack_weight"> {
  let summary = "Internal: packs a scaled weight, and loses nothing";
  let description = [{
    `lines` is as from `pack`, and `notes` give back the faint elements;
    `product/packed_weight.cuh` has the format. For each row, `faint` is the number of
    those, or NaN if an element is not finite, and `size` is 0 if all its elements are.
  }];
  let arguments = (ins Fuser_Tensor:$input, Fuser_Tensor:$faint,
                       Fuser_Tensor:$size, I64Attr:$terms);
  let results = (outs Fuser_Tensor:$lines, Fuser_Tensor:$notes);
  let assemblyFormat = [{
    operands `terms` $terms attr-dict `:` functional-type(operands, results)
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "::mlir::Value":$faint,
                                 "::mlir::Value":$size, "int64_t":$terms)>];
  let extraClassDeclaration = [{
    /// The most faint elements that the notes of a row have room for.
    static int64_t getCapacity(int64_t inner, int64_t terms);
  }];
  let hasVerifier = 1;
}

def Fuser_PackedProductOp : Fuser_Op<"packed_product"> {
  let summary = "Internal: slices of a product on the tensor cores";
  let description = [{
    `input` is `[..., M, P]` and `weight` is `[..., N, Q]`, laid out as by
    `pack`; a `plain` one may lack its padding. Each has one matrix, or one for
    each of the result's. A transposed one is `[..., K, M]` or `[..., K, N]`,
    and has only its `hi`. With two terms the product is
    `hi·hi + hi·lo + lo·hi`. Result `i` is its columns from `starts[i]`.

    Formats other than `plain` stand for f32 operands, and sums that faint or
    infinite elements would spoil are computed from those. Each row of the
    weight then counts as divided by its size, so that no result can overflow.
    `aids` holds the input's further tensors, and then the weight's:

    | Format | Aids |
    |---|---|
    | `plain` | None |
    | `scaled` | For each *run*, which is a row or 64 of its terms: its size over 2^28, with the count of its faint elements in the mantissa. Then the operand in f32, as from `spill` unless it is transposed. Then its `lo`, if it is transposed and has one |
    | `noted` | For each row: no less than the number of its notes, and not 0 if it is plain. Then the notes, as from `pack_weight` |
    | `split_on_chip` | The factor of each column, padded to a multiple of 64. The input is f32 |
  }];
  let arguments = (ins Fuser_Tensor:$input, Fuser_Tensor:$weight,
      Variadic<Fuser_Tensor>:$aids, I64Attr:$terms, DenseI64ArrayAttr:$starts,
      DefaultValuedAttr<Fuser_OperandFormat, "::fuser::OperandFormat::Plain">:$input_format,
      DefaultValuedAttr<Fuser_OperandFormat, "::fuser::OperandFormat::Plain">:$weight_format,
      UnitAttr:$input_transposed, UnitAttr:$weight_transposed);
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
  }];
  let hasVerifier = 1;
}

def Fuser_GroupOp : Op<Fuser_Dialect, "group",
    [RecursiveMemoryEffects, NoRegionArguments,
     SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Internal: ops that run as one kernel";
  let description = [{
    The kernel reads the values that the region captures and writes those that
    it yields.
  }];
  let arguments = (ins Fuser_GroupKind:$kind);
  let results = (outs Variadic<Fuser_Tensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$kind $region attr-dict `:` type($outputs)";
}

def Fuser_YieldOp : Op<Fuser_Dialect, "yield",
    [Pure, Terminator, HasParent<"GroupOp">]> {
  let summary = "Internal: the results of a group";
  let arguments = (ins Variadic<Fuser_Tensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
  let builders = [
    OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>
  ];
  let hasVerifier = 1;
}

#endif // FUSER_DIALECT_KERNELOPS_TD
