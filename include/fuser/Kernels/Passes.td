//===- Passes.td - Passes that shape CUDA kernels ----------*- tablegen -*-===//
//
// These passes are internal, and may change in any release.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_KERNELS_PASSES_TD
#define FUSER_KERNELS_PASSES_TD

include "mlir/Pass/PassBase.td"

class KernelPass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::fuser::FuserDialect", "::fuser::KernelDialect"];
}

class PrecisionOf<string ops, string name, string argument>
    : Option<name, argument, "::fuser::Precision", "::fuser::Precision::Fp32",
             "How f32 " # ops # " are computed",
    [{::llvm::cl::values(
      clEnumValN(::fuser::Precision::Fp32, "fp32", "Three f16 products"),
      clEnumValN(::fuser::Precision::Tf32, "tf32", "One f16 product"),
      clEnumValN(::fuser::Precision::Ieee, "ieee", "Plain arithmetic"))}]>;

def PrecisionOption : PrecisionOf<"products", "precision", "precision">;
def ArchOption : Option<"arch", "arch", "int", "90", "The compute capability">;
def MultiprocessorsOption
    : Option<"multiprocessors", "multiprocessors", "int", "132", "The GPU's size">;

def AvoidsLibraryOption
    : Option<"avoidsLibrary", "avoids-library", "bool", "false",
             "Whether fuser's own kernel takes every product that it can">;

def FindAttentionPass : KernelPass<"fuser-find-attention"> {
  let summary = "Internal: finds each softmax between two products of inputs";
  let description = [{
    It becomes an `attention`, whose region has what the model does to the
    scores. What only looks like one is a missed remark in the category
    `fuser-find-attention`.
  }];
  let options = [PrecisionOption];
}

def RoundReducedPass : KernelPass<"fuser-round-reduced"> {
  let summary = "Internal: rounds a 16-bit tensor that meets its own reduction";
  let description = [{
    As in `y - amin(y)`. Both sides then have the same roundings, in whichever
    kernels they end up.
  }];
}

def MarkDistancesPass : KernelPass<"fuser-mark-distances"> {
  let summary = "Internal: keeps a least distance from the tensor cores";
  let description = [{
    Marks as `ieee` the product in `|z|^2 + |e|^2 - 2 z e` or `1 - z e`, if the
    least of those is taken.
  }];
}

def DeferNormsPass : KernelPass<"fuser-defer-norms"> {
  let summary = "Internal: leaves an RMS norm to the products on both sides";
  let description = [{
    Between two long products in bf16, `(x * r) * g` becomes `(x * g) * r`, and
    the last `mul` is marked `deferred`. The first product's epilogue then
    stores `x * g`, and that of the second takes `r`, the factor of each row.
  }];
  let options = [MultiprocessorsOption];
}

def LowerRotationsPass : KernelPass<"fuser-lower-rotations"> {
  let summary = "Internal: lets a rotary embedding join the kernel ahead of it";
  let description = [{
    After a norm of each head, the halves are swapped ahead of the norm, where
    the heads are in memory. Heads that were only widened are taken as they are.
  }];
}

def LowerAttentionPass : KernelPass<"fuser-lower-attention"> {
  let summary = "Internal: gives each attention the operands of its kernel";
  let description = [{
    Those are the scaled and split keys and values, and the survey of a mask.
  }];
  let options = [PrecisionOption, MultiprocessorsOption];
}

def UnfoldConvolutionsPass : KernelPass<"fuser-unfold-convolutions"> {
  let summary = "Internal: lists the windows that Hopper's convolution cannot tile";
  let description = [{
    A convolution with one output for each image becomes a `linear`. So does one
    of large windows that do not overlap. Any other whose patch shared memory
    cannot hold becomes a convolution with one tap.
  }];
  let options = [
    PrecisionOption,
    PrecisionOf<"convolutions", "convolutionPrecision", "convolution-precision">
  ];
}

def ChooseLayoutsPass : KernelPass<"fuser-choose-layouts"> {
  let summary = "Internal: stores the images inside a network channels-last";
  let description = [{
    It does so where that saves more than it costs at the edges. A convolution
    with one tap between two such images becomes a `linear`, and any other a
    `packed_product` with windows if that is expected to be faster.
  }];
  let options = [
    PrecisionOption,
    PrecisionOf<"convolutions", "convolutionPrecision", "convolution-precision">,
    MultiprocessorsOption,
    AvoidsLibraryOption
  ];
}

def LowerConvolutionsPass : KernelPass<"fuser-lower-convolutions"> {
  let summary = "Internal: takes convolutions to the tensor cores";
  let description = [{
    On Hopper, a convolution whose groups are not tiny becomes a `packed_conv`.
    The means and norms of its images then go through `image_sums`.
  }];
  let options = [
    ArchOption,
    PrecisionOption,
    MultiprocessorsOption
  ];
}

def DecomposePass : KernelPass<"fuser-decompose"> {
  let summary = "Internal: spells out softmax, norms and variance";
}

def LowerProductsPass : KernelPass<"fuser-lower-products"> {
  let summary = "Internal: picks the hardware for each product";
  let description = [{
    A product with a few columns becomes a sum in the row kernel. On Hopper, a
    product with a parameter, or one that gains on the library, becomes a
    `packed_product`, with the scaling that its precision needs around it. The
    rest stay, without their bias.
  }];
  let options = [
    ArchOption,
    PrecisionOption,
    MultiprocessorsOption,
    AvoidsLibraryOption
  ];
}

def LowerWindowsPass : KernelPass<"fuser-lower-windows"> {
  let summary = "Internal: readies the convolutions that are left for CUDA cores";
  let description = [{
    Their scale, their bias and the rounding of their input become elementwise
    ops. An operand is copied where the kernel would read it across the grain.
    On Hopper a depthwise layer on channels-last images is marked `staged`, and
    sums over its pixels start in its epilogue.
  }];
  let options = [ArchOption];
}

def LowerReductionsPass : KernelPass<"fuser-lower-reductions"> {
  let summary = "Internal: cuts reductions into ones that kernels can run";
  let description = [{
    Afterwards each reduction is over adjacent dimensions with more than one
    element. One that follows a product, or that could not fill the GPU, goes
    through partial results.
  }];
  let options = [
    MultiprocessorsOption
  ];
}

def FusePass : KernelPass<"fuser-fuse"> {
  let summary = "Internal: gathers ops into groups, one for each kernel";
  let description = [{
    Only groups and reshapes remain. Each op that needs a new kernel is a missed
    remark in the category `fuser-fuse`.
  }];
}

def JoinInPlacePass : KernelPass<"fuser-join-in-place"> {
  let summary = "Internal: lets groups write the parts of a concatenation";
  let description = [{
    A group that only joins tensors becomes a `concat` between the groups, which
    takes no kernel. Each of its operands is a result that nothing else uses,
    and that its group stores in its place within the whole.
  }];
}

def SchedulePass : KernelPass<"fuser-schedule"> {
  let summary = "Internal: gives each group the numbers of its template";
  let description = [{
    Numbers that a group has are kept, and the others are chosen to suit them.
    It is an error if the template has no such schedule.
  }];
  let options = [
    ArchOption,
    MultiprocessorsOption,
    Option<"preparesInStages", "prepares-in-stages", "bool", "false",
           "Whether a guard will run the groups of `prepare`">,
    ListOption<"forced", "force", "std::string",
               "Numbers for the groups of `forward`, each as TEMPLATE.NAME=VALUE">
  ];
}

#endif // FUSER_KERNELS_PASSES_TD
