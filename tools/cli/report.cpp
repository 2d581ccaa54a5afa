#include "tools/cli/command.h"

namespace headroom {

Command ReportCommand() { return {.name = "report"}; }

}  // namespace headroom
