#include "queries/read/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "schema/db/json_columns.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kShortestIdPrefix = 3;

bool Matches(const std::string& pattern, const std::string& text) {
  return pattern == text || MatchesGlob(pattern, text);
}

bool ValueMatches(const std::string& key, const std::string& pattern, const std::string& value) {
  // A parent queue includes its children.
  return Matches(pattern, value) || (key == "queue" && value.starts_with(pattern + "."));
}

template <typename Test>
bool PassesAll(const std::vector<std::pair<std::string, std::string>>& filters,
               const Test& matches) {
  std::map<std::string, bool> passed;
  for (const auto& [key, pattern] : filters) passed[key] |= matches(key, pattern);
  return std::ranges::all_of(passed, [](const auto& entry) { return entry.second; });
}

// The ways in which a name can fit a run. Only the best way that fits any run counts.
enum class Fit : uint8_t { kName, kWorkloadOrId, kAlias, kIdPrefix, kNone };

// Of NAMESPACE/POD/CONTAINER or NAMESPACE/OWNER/CONTAINER, as people type them for kubectl.
bool MatchesPartOfPath(const std::string& pattern, const std::string& path) {
  const size_t first = path.find('/');
  const size_t last = path.rfind('/');
  return first != last &&
         (Matches(pattern, path.substr(first + 1, last - first - 1)) ||
          Matches(pattern, path.substr(0, last)) || Matches(pattern, path.substr(first + 1)));
}

bool MatchesAlias(const std::string& pattern, const RunNames& run) {
  const Labels labels = LabelsFromJson(run.labels_json);
  if (labels.contains("namespace") && labels.contains("pod") &&
      (MatchesPartOfPath(pattern, std::string(run.name)) ||
       MatchesPartOfPath(pattern, std::string(run.workload)))) {
    return true;
  }
  return std::ranges::any_of(labels, [&](const auto& label) {
    const auto& [key, value] = label;
    return (key == "pod" || key == "array_task" || key == "job_name") && Matches(pattern, value);
  });
}

Fit FitOf(const std::string& name, const RunNames& run, Fit worst_wanted) {
  if (name.empty()) return Fit::kNone;
  if (Matches(name, std::string(run.name))) return Fit::kName;
  if (run.workload == name || run.container_id == name || run.runtime_id == name) {
    return Fit::kWorkloadOrId;
  }
  if (worst_wanted < Fit::kAlias) return Fit::kNone;
  if (MatchesAlias(name, run)) return Fit::kAlias;
  return name.size() >= kShortestIdPrefix &&
                 (run.container_id.starts_with(name) || run.runtime_id.starts_with(name))
             ? Fit::kIdPrefix
             : Fit::kNone;
}

// The runs that fit one name best so far.
struct NameSearch {
  std::string name;
  Fit best = Fit::kWorkloadOrId;
  std::vector<std::tuple<size_t, int64_t, std::string>> found;  // File, row and workload.
};

void SearchNames(Fleet& fleet, std::span<NameSearch> searches) {
  fleet.ReadEach([&](size_t file, FileReader& reader) {
    reader.VisitRunNames([&](const RunNames& run) {
      for (auto& [name, best, found] : searches) {
        const Fit fit = FitOf(name, run, best);
        if (fit > best) continue;
        if (std::exchange(best, fit) != fit) found.clear();
        found.emplace_back(file, run.row, run.workload);
      }
    });
  });
}

[[noreturn]] void RejectUnknownName(Fleet& fleet, const std::string& name) {
  std::set<std::string> known;
  fleet.ReadEach([&](size_t /*file*/, FileReader& reader) {
    reader.VisitRunNames([&](const RunNames& run) { known.emplace(run.name); });
  });
  const std::vector<LeftOutFile>& left_out = fleet.omissions.files;
  if (!left_out.empty()) {
    throw NotFound(fmt::format("no container matches '{}' in the files that can be read; {}", name,
                               left_out.front().reason));
  }
  RejectUnknown("container", name, {known.begin(), known.end()},
                name.find(':') == std::string::npos
                    ? "`headroom status` lists those of a window"
                    : "`headroom status` lists those of a window, and a URL starts with http://");
}

}  // namespace

bool Selection::Passes(const Container& container) const {
  // The key `name` is both the container's name and a common label.
  const auto matches = [&](const std::string& key, const std::string& pattern) {
    return ValueMatches(key, pattern, container.ValueOf(key)) ||
           (key == "name" && Matches(pattern, container.identity.name));
  };
  return PassesAll(filters, matches) && (!accepts || accepts(container));
}

bool Selection::CoversNodes() const {
  return names.empty() && std::ranges::all_of(filters, [](const auto& filter) {
           return filter.first == "node" || filter.first == "partition";
         });
}

bool Selection::AdmitsNode(const std::string& node, const std::string& partition) const {
  return PassesAll(filters, [&](const std::string& key, const std::string& pattern) {
    return (key != "node" && key != "partition") ||
           Matches(pattern, key == "node" ? node : partition);
  });
}

NamedRuns FindNamedRuns(Fleet& fleet, const std::vector<std::string>& names) {
  std::vector<NameSearch> searches;
  searches.reserve(names.size());
  for (const std::string& name : names) searches.push_back({name});
  SearchNames(fleet, searches);
  // Aliases cost a parse of each run's labels, so they get a pass of their own.
  const std::span<NameSearch> unmatched = std::ranges::stable_partition(
      searches, [](const NameSearch& search) { return !search.found.empty(); });
  for (NameSearch& search : unmatched) search.best = Fit::kIdPrefix;
  if (!unmatched.empty()) SearchNames(fleet, unmatched);
  NamedRuns named{.rows = std::vector<std::set<int64_t>>(fleet.size())};
  for (const NameSearch& search : searches) {
    if (search.found.empty()) RejectUnknownName(fleet, search.name);
    for (const auto& [file, row, workload] : search.found) {
      named.rows[file].insert(row);
      named.workloads.insert(workload);
    }
  }
  return named;
}

void RejectUnknown(std::string_view kind, const std::string& name,
                   const std::vector<std::string>& known, std::string_view listing) {
  const std::vector<std::string> nearest = NearestWords(name, known);
  throw NotFound(
      fmt::format("no {} matches '{}': {}", kind, name,
                  nearest.empty() ? listing : "did you mean " + Join(nearest, ", ") + "?"));
}

}  // namespace headroom
