//===- Instructions.cpp - What each PTX instruction does ------------------===//

#include "Barriers.h"
#include "Floats.h"
#include "Ptx.h"
#include "TensorCores.h"

#include <cstring>
#include <fnmatch.h>

using namespace emulator;

using In = const Execution &;

/// An approximate instruction may be off by one unit in the last place, and
/// here often is.
static float approximate(double exact) {
  auto nearest = float(exact);
  if (nearest == exact || !std::isnormal(nearest) ||
      std::bit_cast<uint32_t>(nearest) % 4 != 0)
    return nearest;
  return std::nextafter(nearest, nearest < exact ? INFINITY : -INFINITY);
}

template <double (*Function)(double), bool Flushes>
static void applyApproximately(In in) {
  auto flush = [](float value) {
    return Flushes && std::fpclassify(value) == FP_SUBNORMAL
               ? std::copysign(0.0F, value)
               : value;
  };
  in.setFloat(flush(approximate(Function(flush(in.getFloat(1))))));
}

static double reciprocal(double value) { return 1 / value; }
static double reciprocalRoot(double value) { return 1 / std::sqrt(value); }

template <float (*Choose)(float, float)>
static void chooseKeepingNan(In in) {
  float lhs = in.getFloat(1);
  float rhs = in.getFloat(2);
  in.setFloat(std::isunordered(lhs, rhs) ? NAN : Choose(lhs, rhs));
}

/// The first source goes to the upper half.
template <uint16_t (*Round)(float)>
static void roundPair(In in) {
  in.set(Bits{Round(in.getFloat(1))} << 16 | Round(in.getFloat(2)));
}

static bool isIm2col(In in) {
  return in.instruction.opcode.find(".im2col") != std::string::npos;
}

static void loadTensor(In in, Bits to, Bits mbarrier) {
  Corner corner;
  if (isIm2col(in))
    for (size_t part = 0; part < in.instruction.arguments[3].size(); ++part)
      corner.tap.push_back(uint16_t(in.get(3, part)));
  for (size_t part = 1; part < in.instruction.arguments[1].size(); ++part)
    corner.start.push_back(int32_t(in.get(1, part)));
  startTensorLoad(to, reinterpret_cast<const TensorMap *>(in.get(1)), corner,
                  mbarrier);
}

/// It lands at once. Bytes past the source's size are zeros.
static void loadWord(In in) {
  char *to = locateShared(current->block->cluster, in.get(0), 4, 4).data;
  std::memset(to, 0, 4);
  std::memcpy(to, reinterpret_cast<const char *>(in.get(1)),
              uint32_t(in.get(3)));
}

static void multicastTensor(In in) {
  for (Bits rank = 0; rank < 16; ++rank)
    if (in.get(isIm2col(in) ? 4 : 3) >> rank & 1)
      loadTensor(in, mapToBlock(in.get(0), rank), mapToBlock(in.get(2), rank));
}

/// d, a, b, scale-d, scale-a, scale-b, then whether each matrix in shared
/// memory is transposed.
template <Wgmma::Type Type>
static void multiply(In in) {
  const auto &arguments = in.instruction.arguments;
  Wgmma wgmma;
  wgmma.columns = 2 * int(arguments[0].size());
  wgmma.type = Type;
  for (size_t index = 0; index < arguments[0].size(); ++index)
    wgmma.sums.at(index) = reinterpret_cast<float *>(
        in.frame.operands[arguments[0][index].index].bits);
  wgmma.hasFragment = arguments[1].size() == wgmma.fragment.size();
  wgmma.a = wgmma.hasFragment ? 0 : in.get(1);
  for (size_t index = 0; index < wgmma.fragment.size(); ++index)
    wgmma.fragment[index] = wgmma.hasFragment ? in.get(1, index) : 0;
  wgmma.b = in.get(2);
  wgmma.accumulates = in.get(3) != 0;
  wgmma.sign = int(in.get(4)) * int(in.get(5));
  bool mayTranspose = Type != Wgmma::Tf32;
  wgmma.isATransposed = mayTranspose && !wgmma.hasFragment && in.get(6) != 0;
  wgmma.isBTransposed = mayTranspose && in.get(arguments.size() - 1) != 0;
  startWgmma(wgmma);
}

static void doNothing(In) {}

// Opcodes are patterns for fnmatch: ?(a) is optional and @(a|b) is a choice.
#define ORDER "?(.release|.acquire|.relaxed)?(.cta|.cluster)"
#define LOCAL ".shared?(::cta).b64"
#define TENSOR_LOAD                                                            \
  "cp.async.bulk.tensor.[1-5]d.shared::@(cluster|cta).global?(.tile|.im2col)"  \
  ".mbarrier::complete_tx::bytes"
#define HINT "?(.L2::cache_hint)"

static constexpr struct {
  const char *pattern;
  Semantics semantics;
} kInstructions[] = {
    {"bra?(.uni)", [](In in) { in.frame.next = in.get(0); }},
    {"setp.ne.[bus]32",
     [](In in) { in.set(uint32_t(in.get(1)) != uint32_t(in.get(2))); }},
    {"setp.eq.[bus]32",
     [](In in) { in.set(uint32_t(in.get(1)) == uint32_t(in.get(2))); }},
    {"set.neu.f32.f32",
     [](In in) { in.setFloat(in.getFloat(1) != in.getFloat(2) ? 1 : 0); }},
    {"set.lt.f32.f32",
     [](In in) { in.setFloat(in.getFloat(1) < in.getFloat(2) ? 1 : 0); }},

    {"cvt.f32.f16", [](In in) { in.setFloat(fromHalf(in.get(1))); }},
    {"cvt.rn.f16x2.f32", roundPair<toHalf>},
    {"cvt.rn.bf16x2.f32", roundPair<toBFloat>},
    {"max.NaN.f32", chooseKeepingNan<std::fmax>},
    {"min.NaN.f32", chooseKeepingNan<std::fmin>},
    {"rcp.approx.f32", applyApproximately<reciprocal, false>},
    {"rcp.approx.ftz.f32", applyApproximately<reciprocal, true>},
    {"rsqrt.approx.f32", applyApproximately<reciprocalRoot, false>},
    {"rsqrt.approx.ftz.f32", applyApproximately<reciprocalRoot, true>},
    {"lg2.approx.ftz.f32", applyApproximately<std::log2, true>},
    {"div.full.f32",
     [](In in) {
       in.setFloat(approximate(double(in.getFloat(1)) / in.getFloat(2)));
     }},
    {"ex2.approx.f32", applyApproximately<std::exp2, false>},
    {"ex2.approx.ftz.f32", applyApproximately<std::exp2, true>},

    // One thread runs at a time, and there are no caches.
    {"fence.*", doNothing},
    {"prefetch.*", doNothing},
    {"cp.async.bulk.prefetch.*", doNothing},
    {"createpolicy.*", [](In in) { in.set(0); }},
    {"griddepcontrol.launch_dependents", doNothing},
    {"griddepcontrol.wait",
     [](In) { current->block->hasAwaitedPrevious = true; }},

    {"bar.sync",
     [](In in) {
       bool hasCount = in.instruction.arguments.size() > 1;
       arriveAtNamedBarrier(in.get(0), hasCount ? in.get(1) : 0, true);
     }},
    {"bar.red.popc.u32",
     [](In in) {
       in.set(voteAtNamedBarrier(in.get(1), in.get(2), in.get(3)));
     }},
    {"bar.arrive",
     [](In in) { arriveAtNamedBarrier(in.get(0), in.get(1), false); }},
    {"barrier.cluster.arrive" ORDER "?(.aligned)",
     [](In) { arriveAtClusterBarrier(); }},
    {"barrier.cluster.wait" ORDER "?(.aligned)",
     [](In) { awaitClusterBarrier(); }},
    {"mapa.shared::cluster.u32",
     [](In in) { in.set(mapToBlock(in.get(1), in.get(2))); }},
    {"st.shared::cluster.f32",
     [](In in) {
       auto bits = uint32_t(in.get(1));
       std::memcpy(locateShared(current->block->cluster, in.get(0), 4, 4).data,
                   &bits, 4);
     }},
    {"setmaxnreg.inc.sync.aligned.u32",
     [](In in) { setRegisterCount(in.get(0), true); }},
    {"setmaxnreg.dec.sync.aligned.u32",
     [](In in) { setRegisterCount(in.get(0), false); }},

    {"mbarrier.init" LOCAL, [](In in) { initMbarrier(in.get(0), in.get(1)); }},
    {"mbarrier.arrive" ORDER LOCAL,
     [](In in) { arriveAtMbarrier(in.get(1), 0, true); }},
    {"mbarrier.arrive" ORDER ".shared::cluster.b64",
     [](In in) { arriveAtMbarrier(in.get(1), 0, false); }},
    {"mbarrier.arrive.expect_tx" ORDER LOCAL,
     [](In in) { arriveAtMbarrier(in.get(1), in.get(2), true); }},
    // It may wait as long as it likes before it gives up.
    {"mbarrier.try_wait.parity" ORDER LOCAL,
     [](In in) {
       awaitMbarrier(in.get(1), in.get(2));
       in.set(1);
     }},

    {"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes",
     [](In in) {
       startBulkLoad(in.get(0), reinterpret_cast<const char *>(in.get(1)),
                     uint32_t(in.get(2)), in.get(3));
     }},
    {"cp.async.ca.shared.global", loadWord},
    {"cp.async.mbarrier.arrive" LOCAL, doNothing},
    {TENSOR_LOAD HINT, [](In in) { loadTensor(in, in.get(0), in.get(2)); }},
    {TENSOR_LOAD ".multicast::cluster" HINT, multicastTensor},

    {"wgmma.fence.sync.aligned", [](In) { fenceWgmma(); }},
    {"wgmma.mma_async.sync.aligned.m64n*k16.f32.f16.f16",
     multiply<Wgmma::Half>},
    {"wgmma.mma_async.sync.aligned.m64n*k16.f32.bf16.bf16",
     multiply<Wgmma::BFloat>},
    {"wgmma.mma_async.sync.aligned.m64n*k8.f32.tf32.tf32",
     multiply<Wgmma::Tf32>},
    {"wgmma.commit_group.sync.aligned", [](In) { commitWgmmas(); }},
    {"wgmma.wait_group.sync.aligned", [](In in) { awaitWgmmas(in.get(0)); }},
};

Semantics emulator::findSemantics(const std::string &opcode) {
  for (const auto &[pattern, semantics] : kInstructions)
    if (fnmatch(pattern, opcode.c_str(), FNM_EXTMATCH) == 0)
      return semantics;
  return nullptr;
}
