#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/metrics/families.h"

namespace headroom {

// The series that share their labels: those of a container, a root cgroup or a machine.
struct SeriesGroup {
  std::pair<Holder, int64_t> key;  // With the row id, so unique within a file.
  std::string node;
  std::shared_ptr<const Labels> labels;
  int64_t unix_ms = 0;
  int64_t interval_ms = 0;                    // Of the sample at that time.
  std::vector<std::optional<double>> values;  // One for each family.
  // The counters that begin with that sample, and so were 0 at the start of its interval.
  std::vector<bool> counted_from_zero;
};

// Letters, digits and underscores, as Prometheus wants them; all else becomes an underscore.
std::string LabelName(std::string_view text);

// Names and limits can be corrected after the fact, so keep this for one read transaction only.
class SeriesReader {
 public:
  explicit SeriesReader(FileReader& file) : file_(file) {}

  // All that there is after the tailer's latest tick, in the order of the keys.
  std::vector<SeriesGroup> Read(const Tailer& tailer);

 private:
  struct Described {
    Container container;
    std::shared_ptr<const Labels> labels;
    int64_t version = -1;
    Limits limits;
  };

  const Described& Describe(int64_t row, const TailedSeries& use);
  void AddContainers(const Tailer& tailer, std::vector<SeriesGroup>& groups);
  void AddNodes(const Tailer& tailer, Holder holder, std::vector<SeriesGroup>& groups);

  FileReader& file_;
  std::map<int64_t, Described> described_;
};

}  // namespace headroom
