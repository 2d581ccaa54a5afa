#include "tools/push/write_request.h"

#include <snappy.h>

#include <algorithm>
#include <protozero/pbf_writer.hpp>

#include "schema/model/quantity.h"

namespace headroom {
namespace {

constexpr size_t kRequestBytes = kMiB;  // Before compression.

// Field numbers in Prometheus's remote.proto and types.proto.
constexpr protozero::pbf_tag_type kRequestSeries = 1;
constexpr protozero::pbf_tag_type kSeriesLabel = 1;
constexpr protozero::pbf_tag_type kSeriesSample = 2;
constexpr protozero::pbf_tag_type kLabelName = 1;
constexpr protozero::pbf_tag_type kLabelValue = 2;
constexpr protozero::pbf_tag_type kSampleValue = 1;
constexpr protozero::pbf_tag_type kSampleTime = 2;

using LabelView = std::pair<std::string_view, std::string_view>;

std::string Compressed(const std::string& message) {
  std::string body;
  snappy::Compress(message.data(), message.size(), &body);
  return body;
}

void AppendSeries(std::string& message, const Family& family, const Labels& labels,
                  std::span<const SeriesPoint> points) {
  std::vector<LabelView> sorted(labels.begin(), labels.end());
  const auto add = [&](const LabelView& label) {
    if (!labels.contains(label.first))
      sorted.insert(std::ranges::lower_bound(sorted, label), label);
  };
  add({"__name__", family.name});
  std::ranges::for_each(family.labels, add);
  protozero::pbf_writer request(message);
  protozero::pbf_writer series(request, kRequestSeries);
  for (const auto& [name, value] : sorted) {
    protozero::pbf_writer label(series, kSeriesLabel);
    label.add_string(kLabelName, name.data(), name.size());
    label.add_string(kLabelValue, value.data(), value.size());
  }
  for (const SeriesPoint& point : points) {
    protozero::pbf_writer sample(series, kSeriesSample);
    sample.add_double(kSampleValue, point.value);
    sample.add_int64(kSampleTime, point.unix_ms);
  }
}

}  // namespace

void EncodeWriteRequests(std::span<const PointsOfGroup> groups, const Labels& common,
                         const std::function<void(const std::string&)>& send) {
  std::string message;
  for (const PointsOfGroup& group : groups) {
    Labels labels = *group.labels;
    labels["sender"] = "headroom";  // By this, an import knows to take each sample as it is.
    labels.insert(common.begin(), common.end());
    // What a scrape would add.
    if (const auto node = labels.find("node"); node != labels.end()) {
      labels.try_emplace("instance", node->second);
    }
    labels.try_emplace("job", "headroom");
    for (size_t family = 0; family < group.by_family.size(); ++family) {
      if (group.by_family[family].empty()) continue;
      AppendSeries(message, Families()[family], labels, group.by_family[family]);
      if (message.size() < kRequestBytes) continue;
      send(Compressed(message));
      message.clear();
    }
  }
  if (!message.empty()) send(Compressed(message));
}

std::string EmptyWriteRequest() { return Compressed(""); }

}  // namespace headroom
