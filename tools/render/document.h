#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/model/metric.h"
#include "tools/render/table.h"

namespace headroom {

// A report for people, apart from its format. All text in it is plain and may be anyone's: each
// renderer escapes it.

struct Sentence {
  std::string text;
  Tone tone = Tone::kPlain;
};

struct Entry {
  std::string text;
  std::optional<double> number;  // What a column of numbers is sorted by.
  Tone tone = Tone::kPlain;
  std::string plot;  // The first cell of the row whose detail this entry links to.
};

struct ChartLine {
  // The role sets the look, so that one meaning has one colour in all charts.
  enum class Role : uint8_t { kUse, kPeak, kAllocation, kCeiling, kMachine, kAdvice };

  std::string label;
  Role role = Role::kUse;
  std::vector<std::optional<double>> values;  // For each step; a single one holds for all.
};

struct Chart {
  std::string title;
  Unit unit = Unit::kNumber;
  int64_t from_ms = 0;
  int64_t step_ms = 0;
  size_t steps = 0;
  std::vector<ChartLine> lines;
};

// What a page shows when a row is chosen.
struct RowDetail {
  std::string text;
  std::vector<Chart> charts;
};

struct Listing {
  std::string caption;
  std::vector<Column> columns;
  std::vector<std::vector<Entry>> rows;  // The most important first.
  std::vector<RowDetail> details;        // One for each row, or none.
};

struct Section {
  std::string title;
  std::vector<Sentence> sentences;
  bool bulleted = false;
  std::vector<Chart> charts;
  std::vector<Listing> listings;
};

struct Document {
  std::string title;
  std::string subtitle;
  std::vector<Section> sections;
};

// Long listings are cut short.
std::string RenderForTerminal(const Document& document, const Style& style);
// Without the charts.
std::string RenderMarkdown(const Document& document);
// One file that loads nothing.
std::string RenderHtml(const Document& document);

}  // namespace headroom
