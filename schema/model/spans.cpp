#include "schema/model/spans.h"

#include <algorithm>
#include <span>

namespace headroom {
namespace {

std::span<const Window> Overlapping(const Spans& spans, const Window& window) {
  const auto first = std::ranges::upper_bound(spans, window.from_ms, {}, &Window::to_ms);
  return {first, std::ranges::lower_bound(first, spans.end(), window.to_ms, {}, &Window::from_ms)};
}

}  // namespace

Spans Union(Spans spans) {
  std::ranges::sort(spans);
  Spans joined;
  for (const Window& span : spans) {
    if (joined.empty() || span.from_ms > joined.back().to_ms + kCoverageToleranceMs) {
      joined.push_back(span);
    } else {
      joined.back().to_ms = std::max(joined.back().to_ms, span.to_ms);
    }
  }
  return joined;
}

void AddSpans(Spans& spans, const Spans& more) {
  spans.insert(spans.end(), more.begin(), more.end());
  spans = Union(std::move(spans));
}

Spans Within(const Spans& spans, const Window& window) {
  Spans parts;
  for (const Window& span : Overlapping(spans, window)) {
    const Window part = Intersection(span, window);
    if (part.length_ms() > 0) parts.push_back(part);
  }
  return parts;
}

Spans Without(const Spans& spans, const Spans& taken) {
  Spans left;
  for (Window span : spans) {
    for (const Window& hole : Overlapping(taken, span)) {
      if (span.from_ms < hole.from_ms) left.push_back({span.from_ms, hole.from_ms});
      span.from_ms = hole.to_ms;
    }
    if (span.length_ms() > 0) left.push_back(span);
  }
  return left;
}

bool Overlaps(const Spans& spans, const Window& window) {
  return !Overlapping(spans, window).empty();
}

int64_t OverlapMs(const Spans& spans, const Window& window) {
  int64_t overlap_ms = 0;
  for (const Window& span : Overlapping(spans, window)) overlap_ms += OverlapMs(span, window);
  return overlap_ms;
}

double ShareOfWindow(const Window& window, const Spans& spans) {
  return static_cast<double>(OverlapMs(spans, window)) /
         static_cast<double>(std::max<int64_t>(1, window.length_ms()));
}

}  // namespace headroom
