#include "tools/cli/command.h"

namespace headroom {

Command ExportCommand() { return {.name = "export"}; }

}  // namespace headroom
