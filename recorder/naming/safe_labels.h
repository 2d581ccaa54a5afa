#pragma once

#include "schema/model/identity.h"

namespace headroom {

// Those of an owner's labels that are worth grouping by, up to a fixed number. Labels also carry
// commands, credentials and whole manifests, so only short, plain values are let through.
Labels SafeLabels(const Labels& offered);

}  // namespace headroom
