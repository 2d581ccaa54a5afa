#include "tools/cli/command.h"

namespace headroom {

Command ImportCommand() { return {.name = "import"}; }

}  // namespace headroom
