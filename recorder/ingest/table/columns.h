#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recorder/ingest/options.h"
#include "recorder/ingest/staged_row.h"
#include "schema/model/identity.h"

namespace headroom {

// Another program's table, with fixed headers. Each of its files is one container, named by the
// file. Our own layout, which `export` writes, is a null pointer.
struct ForeignLayout {
  std::vector<ColumnMapping> headers;
  std::vector<std::string> required;  // Of our columns.
  std::string header_fault;           // What to say when one is missing.
  void (*finish_row)(StagedRow& row) = nullptr;
};

// What a column of a table is read as.
struct BoundColumn {
  enum class Kind : uint8_t {
    // These fill `slot`, but for the time.
    kTime,
    kNumber,
    kInstant,
    kState,
    kBasis,
    kFlag,
    kEndReason,
    kCgroup,
    // These say which container it is.
    kText,
    kNode,
    kPid,
    kLabels,
    kLabel,
    // Follows from the others.
    kDerived,
  };

  std::string name;
  Kind kind = Kind::kDerived;
  Slot slot = Slot::kIntervalMs;
  Unit unit = Unit::kNumber;
  double factor = 1;
  std::string Identity::* text = nullptr;
  size_t index = 0;  // In the header.

  [[nodiscard]] bool identifies() const { return kind >= Kind::kText && kind <= Kind::kLabel; }
};

// NAME=HEADER[*FACTOR]. Throws UsageError.
ColumnMapping ParseColumnMapping(const std::string& text);

struct TableColumns {
  std::vector<BoundColumn> bound;
  std::vector<std::string> unknown;  // Headers that mean nothing here.
  std::string fault;                 // Why this cannot be the header, and what to do.
};

// How many of the cells are headers that we know or were told of.
size_t CountKnownHeaders(std::span<const std::string> cells, const ForeignLayout* layout,
                         const ImportOptions& options);

// Headers match whatever their letter case, spaces and punctuation.
TableColumns BindColumns(std::span<const std::string> header, const ForeignLayout* layout,
                         const ImportOptions& options);

}  // namespace headroom
