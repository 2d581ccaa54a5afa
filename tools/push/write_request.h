#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tools/push/streams.h"

namespace headroom {

// Adds one series to a WriteRequest message, which CompressedRequest makes a body of.
void AppendSeries(std::string& message, const Family& family, const Labels& labels,
                  std::span<const SeriesPoint> points);
std::string CompressedRequest(const std::string& message);

// Remote write 1.0: WriteRequest messages in Snappy's block format, each small enough for a proxy's
// usual limit. They must be sent in the order of the calls. A series' own labels beat `common`.
void EncodeWriteRequests(std::span<const PointsOfGroup> groups, const Labels& common,
                         const std::function<void(const std::string& body)>& send);

// Two requests that hold the samples of `body`, to be sent in this order. None if it has only one.
std::vector<std::string> HalveWriteRequest(const std::string& body);

// A request without samples, which any receiver accepts from a sender that it admits.
std::string EmptyWriteRequest();

}  // namespace headroom
