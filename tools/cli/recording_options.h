#pragma once

#include "recorder/collect/options.h"
#include "schema/model/retention_policy.h"
#include "tools/cli/command.h"

namespace headroom {

// What to sample and how to name it: for `record`, and for `check`, which shows what it would find.
Options CollectorFlags();
CollectorOptions CollectorOptionsOf(const Arguments& arguments);

Options RetentionFlags();
// What is not given stays as in `policy`.
RetentionPolicy RetentionOf(const Arguments& arguments, RetentionPolicy policy);

}  // namespace headroom
