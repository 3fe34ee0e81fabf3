//===- Ptx.h - An interpreter for inline PTX --------------------*- C++ -*-===//
//
// It assumes what ptxas checks, as other tests give it the same kernels.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TEST_EMULATOR_PTX_H
#define FUSER_TEST_EMULATOR_PTX_H

#include "Interface.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace emulator {

/// `%1`, a declared register or label, a number or `_`, plus an offset.
struct Term {
  enum Kind : uint8_t { Operand, Register, Label, Number };

  Kind kind = Number;
  size_t index = 0;
  Bits offset = 0;
};

/// The state of one `asm` statement.
struct Frame {
  const Operand *operands;
  std::array<Bits, 8> registers{};
  size_t next = 0;

  Bits read(const Term &term) const;
  void write(const Term &term, Bits bits);
};

struct Instruction;

/// An instruction as it runs. An argument in braces or brackets has several
/// parts.
struct Execution {
  const Instruction &instruction;
  Frame &frame;

  Bits get(size_t argument, size_t part = 0) const;
  float getFloat(size_t argument) const;
  /// These write the first argument.
  void set(Bits bits) const;
  void setFloat(float value) const;
};

using Semantics = void (*)(const Execution &);

struct Instruction {
  std::string opcode;
  std::vector<std::vector<Term>> arguments;
  std::optional<Term> predicate;
  bool isPredicateNegated = false;
  Semantics semantics = nullptr;
};

/// Null if the opcode is not emulated.
Semantics findSemantics(const std::string &opcode);

} // namespace emulator

#endif // FUSER_TEST_EMULATOR_PTX_H
