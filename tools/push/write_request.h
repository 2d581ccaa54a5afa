#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tools/push/streams.h"

namespace headroom {

// Remote write 1.0: WriteRequest messages in Snappy's block format, each small enough for a proxy's
// usual limit. They must be sent in the order of the calls. A series' own labels beat `common`.
void EncodeWriteRequests(std::span<const PointsOfGroup> groups, const Labels& common,
                         const std::function<void(const std::string& body)>& send);

// Two requests that hold the samples of `body`, to be sent in this order. None if it has only one.
std::vector<std::string> HalveWriteRequest(const std::string& body);

// A request without samples, which any receiver accepts from a sender that it admits.
std::string EmptyWriteRequest();

}  // namespace headroom
