#include "tools/cli/naming_options.h"

namespace headroom {

Options NamingFlags() { return {}; }

NamingOptions NamingOptionsOf(const Arguments& /*arguments*/) { return {}; }

}  // namespace headroom
