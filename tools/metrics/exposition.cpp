#include "tools/metrics/exposition.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace headroom {
namespace {

// The parts of a group's lines that are the same for all of its families.
struct LineParts {
  std::string labels;
  std::string timestamp;
  bool stale = false;
};

std::string LabelsText(const Labels& labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    for (const char c : value) {
      if (c == '\\' || c == '"' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    text += '"';
  }
  return text;
}

void AppendFigure(std::string& text, double figure) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), figure).ptr);
}

}  // namespace

std::string RenderExposition(std::span<const SeriesGroup> groups,
                             const std::set<std::string>& stale_nodes) {
  constexpr size_t kLineBytesBesideLabels = 96;
  std::vector<LineParts> parts;
  size_t size_bytes = 0;
  for (const SeriesGroup& group : groups) {
    parts.push_back({LabelsText(*group.labels) + "} ", fmt::format(" {}", group.unix_ms),
                     stale_nodes.contains(group.node)});
    size_bytes += (parts.back().labels.size() + kLineBytesBesideLabels) *
                  (group.values.size() - std::ranges::count(group.values, std::optional<double>()));
  }
  std::string text;
  text.reserve(size_bytes);
  for (size_t index = 0; index < Families().size(); ++index) {
    const Family& family = Families()[index];
    const bool counter = family.kind == Family::Kind::kCounter;
    std::string heading = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", family.name, family.help,
                                      counter ? "counter" : "gauge");
    std::string opening = fmt::format("{}{{", family.name);
    for (const auto& [key, value] : family.labels)
      opening += fmt::format(R"({}="{}",)", key, value);
    for (size_t place = 0; place < groups.size(); ++place) {
      const std::optional<double>& value = groups[place].values[index];
      if (!value) continue;
      text.append(heading).append(opening).append(parts[place].labels);
      heading.clear();
      AppendFigure(text, *value);
      if (counter || (parts[place].stale && family.kind == Family::Kind::kGauge)) {
        text += parts[place].timestamp;
      }
      text += '\n';
    }
  }
  return text;
}

}  // namespace headroom
