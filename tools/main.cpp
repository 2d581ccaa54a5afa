#include <string>
#include <vector>

#include "tools/cli/program.h"

int main(int argc, char** argv) {
  return headroom::RunProgram(std::vector<std::string>(argv + 1, argv + argc));
}
