#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "queries/scan.h"
#include "schema/model/batch.h"

namespace headroom {

// One run, as a file has it.
struct Container {
  Identity identity;
  std::string node;
  std::string partition;  // Its own label, or else its node's.
  std::optional<int64_t> ended_ms;
  Ending ending;

  // For --by and --filter: node, partition, runtime, workload, name, image or a label.
  [[nodiscard]] std::string ValueOf(const std::string& key) const;
  // When it lived, as far as the window sees.
  [[nodiscard]] Window LifeUpTo(int64_t to_ms) const;
};

Container ReadContainer(Connection& db, int64_t row);

// Which containers a command is about. With nothing in it, all.
struct Selection {
  // Any of these: a name, a glob over names, or else a workload or a prefix of an id.
  std::vector<std::string> names;
  // All of these keys, each with any of its values, which may be globs.
  std::vector<std::pair<std::string, std::string>> filters;

  [[nodiscard]] bool PassesFilters(const Container& container) const;
  // Only the filters on node and partition count.
  [[nodiscard]] bool AdmitsNode(const std::string& node, const std::string& partition) const;
};

// The selected rows of each recording. Throws Error, with the nearest names, for an unknown name.
std::vector<Members> Select(Fleet& fleet, const Selection& selection);

// Throws NotFound, with the nearest of the known names or else the command that lists them.
[[noreturn]] void RejectUnknown(std::string_view kind, const std::string& name,
                                const std::vector<std::string>& known, std::string_view listing);

// A note for when the selection has no sample in the window: when it was last seen, or what to try.
std::string ExplainAbsence(Fleet& fleet, const Selection& selection);

}  // namespace headroom
