//===- Ops.td - The ops that all templates share -----------*- tablegen -*-===//

#ifndef FUSER_KERNELDIALECT_OPS_TD
#define FUSER_KERNELDIALECT_OPS_TD

include "fuser/KernelDialect/Base.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

def Kernel_PartialReduceOp : Kernel_Op<"partial_reduce"> {
  let summary = "Reduces each run of `chunk` elements along a dimension";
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

def Kernel_PackOp : Kernel_Op<"pack"> {
  let summary = "Lays out an operand for the tensor cores";
  let description = [{
    Turns each row into lines of 64 16-bit numbers, padded with zeros. With one
    term, a line holds 64 rounded elements. With two, it holds 32 rounded
    elements (`hi`) and then what the rounding took from each (`lo`). A row of
    open length is padded by at least one zero, so that it always has a line.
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
    /// The error of so few terms does not hide that a split operand has 22 bits.
    static constexpr int64_t kFewTerms = 8;

    /// An element of a scaled row is *faint* if it is not 0 but below this.
    /// Packing then drops digits that the precision needs.
    static double getFaintLimit(int64_t terms) {
      return terms == 2 ? 0x1p-4 : 0x1p-14;
    }
  }];
  let hasVerifier = 1;
}

def Kernel_SpillOp : Kernel_Op<"spill"> {
  let summary = "Stores the rows that have faint elements";
  let description = [{
    The result is `input` in each row whose `faint` is not 0, or that has only
    a few terms. It is undefined in the others, which cost no memory traffic.
  }];
  let arguments = (ins Fuser_Tensor:$input, Fuser_Tensor:$faint);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Kernel_PackWeightOp : Kernel_Op<"pack_weight"> {
  let summary = "Packs a scaled weight, and loses nothing";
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

def Kernel_MagnitudeOp : Kernel_ElementwiseOp<"magnitude", [], 2,
    "return fabs(input) <= T(3.4028234663852886e38) ? fabs(input) : T(1);"> {
  let summary = "The absolute value, or 1 if it is not finite";
}

def Kernel_FaintOp : Kernel_ElementwiseOp<"faint", [TensorKey<"limit">], 2,
    "return input != T(0) && fabs(input) < limit ? T(1) : T(0);"> {
  let summary = "1 for a magnitude between 0 and `limit`, or else 0";
}

def Kernel_BinadeOp : Kernel_ElementwiseOp<"binade", [], 12,
    "return input > T(0) ? ldexp(T(1), ilogb(input)) : T(0);"> {
  let summary = "The largest power of two up to a magnitude, or 0";
}

def Kernel_LiftOp : Kernel_ElementwiseOp<"lift", [], 2,
    "return T(16384) / input;"> {
  let summary = "What takes a power of two from 2^-112 on to the top of f16's range";
}

def Kernel_Schedule : Attr<CPred<"::fuser::isSchedule($_self)">,
                           "a dictionary of integers, or a list of those"> {
  let returnType = "::mlir::Attribute";
  let convertFromStorage = "$_self";
}

def Kernel_YieldsResults : NativeOpTrait<"YieldsResults"> {
  let cppNamespace = "::fuser";
}

def Kernel_GroupOp : Op<Kernel_Dialect, "group",
    [RecursiveMemoryEffects, NoRegionArguments, Kernel_YieldsResults,
     SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "Ops that run as one kernel";
  let description = [{
    The kernel reads the values that the region captures and writes those that
    it yields. `kind` names its template, and `schedule` holds that template's
    numbers: a dictionary of integers, or a list of those if the open sizes
    choose among several kernels.
  }];
  let arguments = (ins StrAttr:$kind, OptionalAttr<Kernel_Schedule>:$schedule);
  let results = (outs Variadic<Fuser_AnyTensor>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<Template>($kind, $schedule) $region attr-dict `:` type($outputs)
  }];
}

def Kernel_YieldOp : Op<Kernel_Dialect, "yield",
    [Pure, Terminator, HasParent<"GroupOp">]> {
  let summary = "The results of a group";
  let arguments = (ins Variadic<Fuser_AnyTensor>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
  let builders = [
    OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>
  ];
  let hasVerifier = 1;
}

#endif // FUSER_KERNELDIALECT_OPS_TD
