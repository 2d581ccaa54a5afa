#include "tools/push/write_request.h"

#include <snappy.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>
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

using MessageFields = std::vector<protozero::data_view>;

MessageFields FieldsOf(protozero::data_view message, protozero::pbf_tag_type tag) {
  MessageFields fields;
  for (protozero::pbf_reader reader(message); reader.next(tag);)
    fields.push_back(reader.get_view());
  return fields;
}

std::string MessageOf(std::span<const protozero::data_view> fields, protozero::pbf_tag_type tag) {
  std::string message;
  protozero::pbf_writer writer(message);
  for (const protozero::data_view field : fields) writer.add_message(tag, field);
  return message;
}

std::vector<std::string> HalvesOf(std::span<const protozero::data_view> fields,
                                  protozero::pbf_tag_type tag) {
  if (fields.size() < 2) return {};
  const size_t middle = fields.size() / 2;
  return {MessageOf(fields.first(middle), tag), MessageOf(fields.subspan(middle), tag)};
}

}  // namespace

std::string CompressedRequest(const std::string& message) {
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
      send(CompressedRequest(message));
      message.clear();
    }
  }
  if (!message.empty()) send(CompressedRequest(message));
}

std::vector<std::string> HalveWriteRequest(const std::string& body) {
  std::string message;
  snappy::Uncompress(body.data(), body.size(), &message);
  const MessageFields series = FieldsOf(message, kRequestSeries);
  std::vector<std::string> halves = HalvesOf(series, kRequestSeries);
  if (series.size() == 1) {
    const std::string labels = MessageOf(FieldsOf(series.front(), kSeriesLabel), kSeriesLabel);
    for (const std::string& samples :
         HalvesOf(FieldsOf(series.front(), kSeriesSample), kSeriesSample)) {
      protozero::pbf_writer(halves.emplace_back()).add_message(kRequestSeries, labels + samples);
    }
  }
  std::ranges::transform(halves, halves.begin(), CompressedRequest);
  return halves;
}

std::string EmptyWriteRequest() { return CompressedRequest(""); }

}  // namespace headroom
