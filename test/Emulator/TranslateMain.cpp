//===- TranslateMain.cpp - Translates standard input ----------------------===//

#include "Translate.h"

#include <iostream>
#include <sstream>

int main() {
  std::ostringstream source;
  source << std::cin.rdbuf();
  std::cout << emulator::translate(source.str());
}
