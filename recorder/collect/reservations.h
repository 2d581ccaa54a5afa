#pragma once

#include <vector>

#include "recorder/collect/pending_batch.h"

namespace headroom {

// What a scheduler holds for each pod beyond the allocations of its living containers: for one that
// waits or has ended, for a larger init container, or for the pod as a whole.
std::vector<Reservation> BeyondTheLiving(const std::vector<Reservation>& pods,
                                         const PendingBatch& pending);

}  // namespace headroom
