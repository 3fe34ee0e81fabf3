//===- Translate.cpp - From CUDA to plain C++ -----------------------------===//

#include "Translate.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace {
class Translator {
public:
  explicit Translator(std::string_view source) : rest(source) {}

  std::string translate() {
    for (std::string_view token; !(token = take()).empty();) {
      if (token == "asm")
        translateAsm();
      else if (token == "extern" && rest.starts_with(" __shared__"))
        translateShared(/*isDynamic=*/true);
      else if (token == "__shared__")
        translateShared(/*isDynamic=*/false);
      else if (token == "reinterpret_cast" && result.ends_with('*'))
        result += "::emulator::castAndCheck";
      else if (token == "__global__")
        translateKernel();
      else
        copy(token);
    }
    return result;
  }

private:
  static bool isWordPart(char symbol) {
    return std::isalnum(static_cast<unsigned char>(symbol)) || symbol == '_';
  }

  /// A kernel is declared to the emulator where its body ends.
  void copy(std::string_view token) {
    result += token;
    if (declaration.empty())
      return;
    kernelDepth += (token == "{") - (token == "}");
    if (token == "}" && kernelDepth == 0)
      result += std::exchange(declaration, "");
  }

  /// Copies spaces and line markers, and drops the pragmas that unroll.
  void skipSpace() {
    while (!rest.empty() && (std::isspace(rest[0]) || rest[0] == '#')) {
      std::string_view space =
          rest.substr(0, rest[0] == '#' ? rest.find('\n') : 1);
      if (!space.starts_with("#pragma unroll"))
        result += space;
      rest.remove_prefix(space.size());
    }
  }

  /// A word, a literal or one other character; nothing at the end.
  std::string_view peek() {
    skipSpace();
    if (rest.empty())
      return {};
    size_t size = std::ranges::find_if_not(rest, isWordPart) - rest.begin();
    // A quote after a number's digits only separates them.
    if (std::isdigit(rest[0]))
      size = rest.find_first_not_of("0123456789abcdefxABCDEFX'");
    if (rest[0] == '"' || rest[0] == '\'') {
      for (size = 1; size < rest.size() && rest[size] != rest[0]; ++size)
        size += rest[size] == '\\';
      ++size;
    }
    return rest.substr(0, std::max<size_t>(size, 1));
  }

  std::string_view take() {
    std::string_view token = peek();
    rest.remove_prefix(token.size());
    return token;
  }

  /// Copies from an opening parenthesis to its match, and returns that text.
  std::string_view copyGroup() {
    skipSpace();
    std::string_view start = rest;
    int depth = 0;
    do {
      std::string_view token = take();
      depth += (token == "(") - (token == ")");
      result += token;
    } while (depth > 0 && !rest.empty());
    return start.substr(0, start.size() - rest.size());
  }

  /// asm("text" : "=r"(a) : "r"(b) : "memory") becomes
  /// inlinePtx("text", {output(a), input(b), {}}).
  void translateAsm() {
    while (!rest.empty() && take() != "(")
      ;
    result += "::emulator::inlinePtx(";
    while (peek().starts_with('"'))
      result += take();
    result += ", {";
    for (std::string_view token; !(token = take()).empty() && token != ")";) {
      if (token.starts_with('"') && peek() == "(") {
        bool isOutput = token[1] == '=' || token[1] == '+';
        result += isOutput ? "::emulator::output" : "::emulator::input";
        copyGroup();
        result += ", ";
      }
    }
    result += "::emulator::Operand{}})";
  }

  /// The variables become the members of a struct, and their names references.
  void translateShared(bool isDynamic) {
    if (isDynamic)
      take();
    std::string type = "EmulatedShared" + std::to_string(sharedCount++);
    result += "struct " + type + " {";
    std::vector<std::string> names;
    int depth = 0;
    for (std::string_view token; !(token = take()).empty() && token != ";";) {
      result += token;
      depth += (token == "(" || token == "[" || token == "<") -
               (token == ")" || token == "]" || token == ">");
      std::string_view next = peek();
      if (token == "[" && next == "]")
        result += "1";
      if (depth == 0 && isWordPart(token[0]) &&
          (next == "[" || next == "," || next == ";"))
        names.emplace_back(token);
    }
    result += ";};";
    for (const std::string &name : names) {
      result += (isDynamic ? "auto *" : "auto &") + name;
      result += isDynamic ? " = ::emulator::dynamicShared<" + type + ">()->"
                          : " = ::emulator::shared<" + type + ">().";
      result += name + ";";
    }
  }

  /// The attributes must follow `__global__`.
  void translateKernel() {
    std::string maxThreads = "(1024)";
    std::string clusterSize = "(1)";
    std::string name;
    while (!rest.empty() && peek() != "(") {
      std::string_view token = take();
      if (token == "__launch_bounds__" || token == "__cluster_dims__") {
        result += "/*";
        (token == "__cluster_dims__" ? clusterSize : maxThreads) = copyGroup();
        result += "*/";
      } else {
        result += name = token;
      }
    }
    declaration = "static bool " + name +
                  "IsDeclared = emulator::declareKernel({\"" + name +
                  "\", (const void *)" + name + ", emulator::call<" + name +
                  ">, emulator::first" + maxThreads + ", emulator::second" +
                  maxThreads + ", emulator::first" + clusterSize + "});";
  }

  std::string_view rest;
  std::string result, declaration;
  int kernelDepth = 0;
  int sharedCount = 0;
};
} // namespace

std::string emulator::translate(std::string_view source) {
  return Translator(source).translate();
}
