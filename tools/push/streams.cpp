#include "tools/push/streams.h"

#include <algorithm>
#include <bit>

namespace headroom {
namespace {

// Time that the clock repeats is not sent, since a series must keep its order. But after a step
// back of more than this, it was the earlier time that was wrong, and waiting could take years.
constexpr int64_t kLongestRepeatMs = kHourMs;

// The NaN that tells a receiver that a series has ended.
double StaleMarker() { return std::bit_cast<double>(uint64_t{0x7ff0000000000002}); }

}  // namespace

Streams::Stream Streams::Begin(const SeriesGroup& group) {
  return {{group.labels, std::vector<std::vector<SeriesPoint>>(group.values.size())},
          std::vector<bool>(group.values.size())};
}

void Streams::Resume(const std::vector<SeriesGroup>& groups) {
  for (const SeriesGroup& group : groups) {
    Stream& stream = streams_[group.key] = Begin(group);
    stream.last_ms = group.unix_ms;
    for (size_t family = 0; family < group.values.size(); ++family) {
      stream.live[family] = group.values[family].has_value();
    }
  }
}

void Streams::Add(const std::vector<SeriesGroup>& groups, int64_t tick_ms) {
  ++round_;
  for (const SeriesGroup& group : groups) {
    const auto [entry, is_new] = streams_.try_emplace(group.key);
    Stream& stream = entry->second;
    if (is_new) stream = Begin(group);
    stream.seen_in_round = round_;
    if (group.unix_ms <= stream.last_ms && stream.last_ms - group.unix_ms <= kLongestRepeatMs) {
      continue;
    }
    if (stream.unsent.labels != group.labels && *stream.unsent.labels != *group.labels) {
      End(stream, group.unix_ms);
      stream = Begin(group);
      stream.seen_in_round = round_;
    }
    stream.unsent.labels = group.labels;
    Extend(stream, group);
  }
  for (auto entry = streams_.begin(); entry != streams_.end();) {
    Stream& stream = entry->second;
    if (stream.seen_in_round != round_) End(stream, std::max(tick_ms, stream.last_ms + 1));
    entry = stream.seen_in_round == round_ ? std::next(entry) : streams_.erase(entry);
  }
}

void Streams::Extend(Stream& stream, const SeriesGroup& group) {
  const int64_t start_ms = stream.last_ms > 0 ? stream.last_ms : group.unix_ms - group.interval_ms;
  for (size_t family = 0; family < group.values.size(); ++family) {
    const std::optional<double>& value = group.values[family];
    // Without a zero before it, a receiver would not see what a counter gained at first.
    if (value > 0 && !stream.live[family] && group.counted_from_zero[family] &&
        start_ms < group.unix_ms) {
      Append(stream, family, {start_ms, 0});
    }
    if (value || stream.live[family]) {
      Append(stream, family, {group.unix_ms, value ? *value : StaleMarker()});
    }
    stream.live[family] = value.has_value();
  }
  stream.last_ms = group.unix_ms;
}

void Streams::End(Stream& stream, int64_t unix_ms) {
  for (size_t family = 0; family < stream.live.size(); ++family) {
    if (stream.live[family]) Append(stream, family, {unix_ms, StaleMarker()});
  }
  ended_.push_back(std::move(stream.unsent));
}

void Streams::Append(Stream& stream, size_t family, const SeriesPoint& point) {
  stream.unsent.by_family[family].push_back(point);
  ++unsent_points_;
}

std::vector<PointsOfGroup> Streams::TakeUnsent() {
  std::vector<PointsOfGroup> unsent = std::exchange(ended_, {});
  for (auto& [key, stream] : streams_) {
    unsent.push_back({stream.unsent.labels, std::move(stream.unsent.by_family)});
    stream.unsent.by_family = std::vector<std::vector<SeriesPoint>>(stream.live.size());
  }
  unsent_points_ = 0;
  return unsent;
}

}  // namespace headroom
