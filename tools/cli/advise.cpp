#include "tools/cli/command.h"

namespace headroom {

Command AdviseCommand() { return {.name = "advise"}; }

}  // namespace headroom
