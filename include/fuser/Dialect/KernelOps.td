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
    The dimension is static and shrinks from `L` to `ceil(L / chunk)`; the last
    run may be short. A partial `mean` divides by `L`, so its results add up to
    the mean.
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
  }];
  let hasVerifier = 1;
}

def Fuser_PackedProductOp : Fuser_Op<"packed_product"> {
  let summary = "Internal: slices of a product on the tensor cores";
  let description = [{
    `input` is `[..., P]` and `weight` is `[N, Q]`, laid out as by `pack`. With
    one term either may lack its padding; with two, the product is
    `hi·hi + hi·lo + lo·hi`. Result `i` is the columns of the product from
    `starts[i]`.

    Two terms may come with `scales`, in one of two ways:

    - If `input` is packed, `scales` is `[..., P / 128, 1]`, and multiplies each
      block of 64 terms of each row.
    - If `input` is plain f32, `scales` is padded to a multiple of 64 and
      multiplies its columns. The kernel then scales and splits the input on
      chip, and divides the results by 2^14, the size that the weight's rows were
      scaled to, so that they cannot overflow.
  }];
  let arguments = (ins Fuser_Tensor:$input, Fuser_Tensor:$weight,
                       Optional<Fuser_Tensor>:$scales, I64Attr:$terms,
                       DenseI64ArrayAttr:$starts);
  let results = (outs Variadic<Fuser_Tensor>:$slices);
  let assemblyFormat = [{
    operands `terms` $terms `starts` $starts attr-dict `:`
    functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    /// The terms that the kernel adds up at a time.
    static constexpr int64_t kBlockTerms = 64;

    bool splitsInput() {
      return getScales() && getInput().getType().getElementType().isF32();
    }
    bool scalesBlocks() { return getScales() && !splitsInput(); }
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
