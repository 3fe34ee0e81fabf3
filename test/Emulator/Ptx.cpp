//===- Ptx.cpp - An interpreter for inline PTX ----------------------------===//

#include "Ptx.h"

#include "Machine.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <unordered_map>

using namespace emulator;

Bits Frame::read(const Term &term) const {
  if (term.kind == Term::Register)
    return registers[term.index] + term.offset;
  if (term.kind != Term::Operand)
    return term.offset;
  const Operand &operand = operands[term.index];
  Bits bits = operand.outputBytes ? 0 : operand.bits;
  if (operand.outputBytes)
    std::memcpy(&bits, reinterpret_cast<const void *>(operand.bits),
                operand.outputBytes);
  return bits + term.offset;
}

void Frame::write(const Term &term, Bits bits) {
  if (term.kind == Term::Register) {
    registers[term.index] = bits;
  } else if (term.kind == Term::Operand) {
    const Operand &operand = operands[term.index];
    if (!operand.outputBytes)
      fail("inline PTX writes to its input %%%zu", term.index);
    std::memcpy(reinterpret_cast<void *>(operand.bits), &bits,
                operand.outputBytes);
  }
}

Bits Execution::get(size_t argument, size_t part) const {
  return frame.read(instruction.arguments.at(argument).at(part));
}

float Execution::getFloat(size_t argument) const {
  return std::bit_cast<float>(uint32_t(get(argument)));
}

void Execution::set(Bits bits) const {
  frame.write(instruction.arguments[0][0], bits);
}

void Execution::setFloat(float value) const {
  set(std::bit_cast<uint32_t>(value));
}

namespace {
class Parser {
public:
  explicit Parser(const char *text) : text(text) {}

  std::vector<Instruction> parse() {
    while (skipSpace(), *text) {
      if (accept('{') || accept('}'))
        continue;
      Instruction instruction;
      if (accept('@')) {
        instruction.isPredicateNegated = accept('!');
        instruction.predicate = parseTerm();
      }
      std::string word = parseWord();
      if (accept(':'))
        labels[word] = instructions.size();
      else if (word == ".reg")
        parseRegisters();
      else
        parseInstruction(std::move(instruction), word);
    }
    for (Instruction &instruction : instructions)
      for (std::vector<Term> &argument : instruction.arguments)
        for (Term &term : argument)
          if (term.kind == Term::Label)
            term.offset = findLabel(jumps[term.index]);
    return std::move(instructions);
  }

private:
  void skipSpace() { text += std::strspn(text, " \t\n"); }

  bool accept(char symbol) {
    skipSpace();
    bool found = *text == symbol;
    text += found;
    return found;
  }

  std::string parseWord() {
    skipSpace();
    const char *start = text;
    while (text += std::strcspn(text, " \t\n,;:+{}[]"),
           std::strncmp(text, "::", 2) == 0)
      text += 2;
    if (text == start)
      fail("cannot parse the PTX at '%s'", text);
    return {start, text};
  }

  void parseRegisters() {
    parseWord(); // The type.
    do
      registers.push_back(parseWord());
    while (accept(','));
    if (!accept(';') || registers.size() > Frame{}.registers.size())
      fail("cannot declare the PTX registers before '%s'", text);
  }

  Term parseTerm() {
    std::string word = parseWord();
    Term term;
    auto declared = std::ranges::find(registers, word);
    if (word[0] == '%' && std::isdigit(word[1])) {
      term = {Term::Operand, std::stoul(word.substr(1))};
    } else if (word.starts_with("0f") || word.starts_with("0F")) {
      term.offset = std::stoull(word.substr(2), nullptr, 16);
    } else if (std::isdigit(word[0]) || word[0] == '-') {
      term.offset = std::stoull(word, nullptr, 0);
    } else if (declared != registers.end()) {
      term = {Term::Register, size_t(declared - registers.begin())};
    } else if (word != "_") {
      term = {Term::Label, jumps.size()};
      jumps.push_back(word);
    }
    if (accept('+'))
      term.offset += std::stoull(parseWord(), nullptr, 0);
    return term;
  }

  void parseArgument(std::vector<Term> &terms) {
    if (!accept('{') && !accept('[')) {
      terms.push_back(parseTerm());
      return;
    }
    do
      parseArgument(terms);
    while (accept(','));
    if (!accept('}'))
      accept(']');
  }

  void parseInstruction(Instruction instruction, const std::string &opcode) {
    instruction.opcode = opcode;
    instruction.semantics = findSemantics(opcode);
    if (!instruction.semantics)
      fail("%s is not emulated; add it to Instructions.cpp", opcode.c_str());
    while (!accept(';')) {
      parseArgument(instruction.arguments.emplace_back());
      accept(',');
    }
    instructions.push_back(std::move(instruction));
  }

  size_t findLabel(const std::string &name) const {
    auto found = labels.find(name);
    if (found == labels.end())
      fail("the PTX name '%s' is unknown", name.c_str());
    return found->second;
  }

  const char *text;
  std::vector<Instruction> instructions;
  std::vector<std::string> registers, jumps;
  std::map<std::string, size_t> labels;
};
} // namespace

void emulator::execute(const char *ptx, const Operand *operands) {
  // Modules are never unloaded, so a literal's address identifies it.
  static std::unordered_map<const char *, std::vector<Instruction>> parsed;

  current->site = __builtin_return_address(0);
  std::vector<Instruction> &instructions = parsed[ptx];
  if (instructions.empty())
    instructions = Parser(ptx).parse();
  Frame frame{operands};
  while (frame.next < instructions.size()) {
    const Instruction &instruction = instructions[frame.next++];
    if (!instruction.predicate || (frame.read(*instruction.predicate) != 0) !=
                                      instruction.isPredicateNegated)
      instruction.semantics({instruction, frame});
  }
}
