//===- Formula.cpp - Scalar formulas as trees -----------------------------===//

#include "Formula.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <charconv>
#include <cmath>

using namespace fuser;
using llvm::StringRef;

FormulaRef fuser::makeCall(StringRef name,
                           llvm::SmallVector<FormulaRef, 2> operands) {
  return std::make_shared<Formula>(Formula{name, std::move(operands)});
}

static FormulaRef makeNumber(double number) {
  return std::make_shared<Formula>(Formula{.number = number});
}

/// condition ? chosen : otherwise
static FormulaRef choose(const FormulaRef &condition, const FormulaRef &chosen,
                         const FormulaRef &otherwise) {
  if (condition->isNumber())
    return condition->number != 0 ? chosen : otherwise;
  if (!condition->name.starts_with("if_"))
    return makeCall("if_equal", {condition, makeNumber(0), otherwise, chosen});
  const auto &parts = condition->operands;
  return makeCall(condition->name,
                  {parts[0], parts[1], choose(parts[2], chosen, otherwise),
                   choose(parts[3], chosen, otherwise)});
}

namespace {

class Parser {
public:
  explicit Parser(StringRef text) : rest(text) {
    locals["INFINITY"] = locals["HUGE_VAL"] = makeNumber(HUGE_VAL);
    locals["NAN"] = makeNumber(NAN);
  }

  FormulaRef parse() {
    FormulaRef formula = parseStatements();
    skipSpace();
    return isValid && rest.empty() ? formula : nullptr;
  }

private:
  void skipSpace() {
    while ((rest = rest.ltrim()).starts_with("//"))
      rest = rest.split('\n').second;
  }

  bool accept(StringRef token) {
    skipSpace();
    return rest.consume_front(token);
  }

  void expect(StringRef token) { isValid &= accept(token); }

  StringRef parseName() {
    skipSpace();
    StringRef name =
        rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    rest = rest.drop_front(name.size());
    isValid &= !name.empty();
    return name;
  }

  FormulaRef parseUpTo(StringRef end) {
    FormulaRef formula = parseExpression();
    expect(end);
    return formula;
  }

  FormulaRef parseStatements() {
    while (accept("T ")) {
      StringRef name = parseName();
      expect("=");
      FormulaRef value = parseUpTo(";");
      locals[name] = value;
    }
    if (accept("if (")) {
      FormulaRef condition = parseUpTo(")");
      expect("return ");
      FormulaRef early = parseUpTo(";");
      return choose(condition, early, parseStatements());
    }
    return accept("return ") ? parseUpTo(";") : parseExpression();
  }

  FormulaRef parseExpression() {
    FormulaRef condition = parseEither();
    if (!accept("?"))
      return condition;
    FormulaRef chosen = parseUpTo(":");
    return choose(condition, chosen, parseExpression());
  }

  FormulaRef parseEither() {
    FormulaRef left = parseBoth();
    return accept("||") ? choose(left, yes, parseEither()) : left;
  }

  FormulaRef parseBoth() {
    FormulaRef left = parseComparison();
    return accept("&&") ? choose(left, parseBoth(), no) : left;
  }

  FormulaRef parseComparison() {
    FormulaRef left = parseSum();
    if (accept("=="))
      return makeCall("if_equal", {left, parseSum(), yes, no});
    if (accept("!="))
      return makeCall("if_equal", {left, parseSum(), no, yes});
    if (accept("<="))
      return makeCall("if_at_most", {left, parseSum(), yes, no});
    if (accept(">="))
      return makeCall("if_at_most", {parseSum(), left, yes, no});
    if (accept("<"))
      return makeCall("if_less", {left, parseSum(), yes, no});
    if (accept(">"))
      return makeCall("if_less", {parseSum(), left, yes, no});
    return left;
  }

  FormulaRef parseSum() {
    for (FormulaRef left = parseProduct();;) {
      if (accept("+"))
        left = makeCall("add", {left, parseProduct()});
      else if (accept("-"))
        left = makeCall("sub", {left, parseProduct()});
      else
        return left;
    }
  }

  FormulaRef parseProduct() {
    for (FormulaRef left = parseFactor();;) {
      if (accept("*"))
        left = makeCall("mul", {left, parseFactor()});
      else if (accept("/"))
        left = makeCall("div", {left, parseFactor()});
      else
        return left;
    }
  }

  FormulaRef parseFactor() {
    if (accept("-")) {
      FormulaRef operand = parseFactor();
      return operand->isNumber() ? makeNumber(-operand->number)
                                 : makeCall("neg", {operand});
    }
    if (accept("!"))
      return choose(parseFactor(), no, yes);
    if (accept("(") || accept("T("))
      return parseUpTo(")");
    if (!rest.empty() && llvm::isDigit(rest.front())) {
      double number = 0;
      const char *end = std::from_chars(rest.begin(), rest.end(), number).ptr;
      rest = rest.drop_front(end - rest.begin());
      return makeNumber(number);
    }
    return parseNameOrCall();
  }

  FormulaRef parseNameOrCall() {
    StringRef name = parseName();
    if (!accept("(")) {
      FormulaRef local = locals.lookup(name);
      return local ? local : makeCall(name, {});
    }
    llvm::SmallVector<FormulaRef, 2> operands = {parseExpression()};
    while (accept(","))
      operands.push_back(parseExpression());
    expect(")");
    if (name == "reciprocal")
      return makeCall("div", {yes, operands.front()});
    if (name == "logistic")
      return makeCall(
          "div",
          {yes, makeCall("add",
                         {yes, makeCall("exp", {makeCall("neg", operands)})})});
    if (name == "onePlusErf")
      return makeCall("add", {yes, makeCall("erf", operands)});
    return makeCall(name == "fabs" ? "abs" : name, operands);
  }

  StringRef rest;
  bool isValid = true;
  llvm::StringMap<FormulaRef> locals;
  FormulaRef yes = makeNumber(1), no = makeNumber(0);
};

} // namespace

FormulaRef fuser::parseFormula(StringRef text) { return Parser(text).parse(); }
