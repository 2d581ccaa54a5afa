#include "recorder/ingest/table/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <unordered_map>

#include "recorder/ingest/table/cell_number.h"
#include "recorder/ingest/table/cell_quantity.h"
#include "recorder/ingest/table/cell_text.h"
#include "recorder/ingest/table/cell_time.h"
#include "recorder/ingest/table/reader.h"
#include "recorder/naming/path_words.h"
#include "recorder/naming/slurm_job.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr int64_t kRowsThatMustAgree = 100;
constexpr const char* kEitherMark =
    "may have a decimal mark or a thousands mark: give --decimal point or comma";
constexpr int64_t kRowsPerProgress = 4096;
// Above cgroup v1's "no limit" nothing is a measurement.
constexpr double kLargestCellValue = 0x1p62;

bool IsLimitSlot(Slot slot) {
  using enum Slot;
  return slot == kMemoryLimit || slot == kCpuLimit || slot == kVmemLimit || slot == kPidsLimit;
}

bool IsSlurmExitCode(std::string_view cell) {
  return ParseDigits(TakeUntil(cell, ':')) && ParseDigits(cell);
}

class TableSource {
 public:
  TableSource(const InputFile& file, const ForeignLayout* layout, const ImportOptions& options,
              Staging& staging)
      : file_(file),
        layout_(layout),
        options_(options),
        staging_(staging),
        reader_(file, is_header_),
        decimal_mark_(options.decimal_mark),
        date_order_(options.date_order) {}

  void Read(const ImportProgress& progress) {
    if (!reader_.is_json()) {
      if (reader_.header().empty()) throw Error(file_.name + " is empty: leave it out");
      Bind();
    }
    for (int64_t rows = 0; reader_.Next(); ++rows) {
      if (reader_.header_changed()) Bind();
      if (rows % kRowsPerProgress == 0) progress("reading", reader_.share_read());
      ReadRow();
    }
  }

 private:
  using Kind = BoundColumn::Kind;

  void Bind() {
    TableColumns columns = BindColumns(reader_.header(), layout_, options_);
    if (!columns.fault.empty()) reader_.Reject(columns.fault);
    columns_ = std::move(columns.bound);
    identifying_ = std::ranges::stable_partition(columns_, std::not_fn(&BoundColumn::identifies));
    series_of_.clear();
    key_.clear();
    // Whoever maps columns knows that there are others; anyone else may have misspelled one.
    if (columns.unknown.empty() || layout_ != nullptr || !options_.columns.empty()) return;
    if (staging_.notes.size() >= 5) return;
    NoteOnce(staging_.notes, fmt::format("ignored the columns {}: --column NAME=HEADER reads one",
                                         Shorten(Printable(Join(columns.unknown, ", ")), 120)));
  }

  // What the file's cells of this kind show: the first that shows anything, if those after it
  // agree.
  template <typename Show>
  auto LookThrough(Kind kind, const Show& show) -> decltype(show("")) {
    if (reader_.is_json()) return show(cell_);
    TableReader reader(file_, is_header_);
    decltype(show("")) first;
    for (int64_t rows_left = kRowsThatMustAgree; rows_left > 0 && reader.Next();) {
      for (const BoundColumn& column : columns_) {
        const auto shown = column.kind == kind ? show(reader.cells()[column.index]) : std::nullopt;
        if (shown && first && shown != first) return std::nullopt;
        if (shown) first = shown;
      }
      rows_left -= first ? 1 : 0;
    }
    return first;
  }

  char DecimalMark() {
    if (!decimal_mark_) decimal_mark_ = LookThrough(Kind::kNumber, DecimalMarkShownBy);
    // Where a point groups thousands, semicolons separate the cells.
    if (!decimal_mark_ && reader_.separator() != ';' && cell_.find(',') == std::string::npos) {
      decimal_mark_ = '.';
    }
    if (decimal_mark_) return *decimal_mark_;
    throw BadCell(kEitherMark);
  }

  // A spreadsheet gives numbers a decimal comma, but leaves 1.125Gi as it is.
  char DecimalMarkOfQuantity() {
    const char mark = DecimalMark();
    if (mark == ',' && !options_.decimal_mark && cell_.find('.') != std::string::npos)
      throw BadCell(kEitherMark);
    return mark;
  }

  DateOrder OrderOfDates() {
    if (!date_order_) date_order_ = LookThrough(Kind::kTime, DateOrderShownBy);
    if (date_order_) return *date_order_;
    throw BadCell(kEitherDateOrder);
  }

  [[nodiscard]] std::string Text() const {
    return RequireUtf8(reader_.is_json() ? std::string(cell_) : UnguardCell(cell_));
  }

  void ReadNumber(const BoundColumn& column) {
    std::optional<double> number = ParseCellNumber(cell_, ask_decimal_mark_);
    if (!number && column.slot == Slot::kExitCode && IsSlurmExitCode(cell_)) {
      const std::optional<int64_t> code = ParseSlurmExitCode(cell_);
      row_.Set(code ? Slot::kExitCode : Slot::kOomKilled, static_cast<double>(code.value_or(1)));
      return;
    }
    if (!number) number = quantities_.Read(cell_, column, reader_.header()[column.index]);
    if (IsLimitSlot(column.slot) &&
        (number ? *number == -1 || *number >= kLargestCellValue
                : ToLower(cell_) == "max" || ToLower(cell_) == "unlimited")) {
      if (column.slot == Slot::kMemoryLimit || column.slot == Slot::kCpuLimit) {
        row_.Set(column.slot, 0.0);
      }
      return;
    }
    if (!number) throw BadCell("is not a number: correct it, or leave it empty if it is unknown");
    const double value = *number * column.factor;
    if ((value < 0 && column.slot != Slot::kExitCode) || std::abs(value) >= kLargestCellValue) {
      throw BadCell("is negative or too large: correct it, or leave it empty if it is unknown");
    }
    if (column.slot == Slot::kIntervalMs && (value < 0.5 || value > kLongestIntervalMs)) {
      throw BadCell("is not between 1ms and 31d: correct it, or leave it empty");
    }
    // Beside the counts, the share is not used.
    if (column.slot == SlotFor(Metric::kCpuThrottledRatio) && value > 1 &&
        std::ranges::count(columns_, SlotFor(Metric::kCpuThrottledPeriods), &BoundColumn::slot) ==
            0) {
      throw BadCell("is a share above 1: for percentages, use --column with a factor of 0.01");
    }
    row_.Set(column.slot, value + 0.0);  // No negative zero.
  }

  void ReadWord(const BoundColumn& column) {
    const std::string word = ToLower(cell_);
    if (column.kind == Kind::kState) {
      if (StateNamed(word) == LimitState::kUnknown) {
        throw BadCell("is not set, inherited, unlimited or unknown: correct it");
      }
      row_.Set(column.slot, static_cast<double>(StateNamed(word)));
    } else if (word == "true" || word == "yes" || word == "1") {
      row_.Set(column.slot, 1.0);
    } else if (word != "false" && word != "no" && word != "0") {
      throw BadCell("is not true or false: correct it");
    }
  }

  void ReadMeasure(const BoundColumn& column) {
    if (column.kind == Kind::kTime) {
      if (!time_cell_.empty() && cell_ == time_cell_) return;
      row_.unix_ms = ParseCellTimeMs(cell_, options_.zone, ask_date_order_);
      time_cell_ = cell_;
    } else if (column.kind == Kind::kBasis) {
      if (ToLower(cell_) == "none") row_.Set(column.slot, 1.0);
    } else if (IsBlankCell(cell_)) {
      return;
    } else if (column.kind == Kind::kNumber) {
      ReadNumber(column);
    } else if (column.kind == Kind::kInstant) {
      row_.Set(column.slot,
               static_cast<double>(ParseCellTimeMs(cell_, options_.zone, ask_date_order_)));
    } else if (column.kind == Kind::kEndReason) {
      row_.Set(column.slot, static_cast<double>(EndReasonNamed(ToLower(cell_))));
    } else if (column.kind == Kind::kCgroup) {
      row_.Set(column.slot, staging_.Intern(Text()));
    } else {
      ReadWord(column);
    }
  }

  void ReadIdentity(const BoundColumn& column, Identity& identity, std::string& node) {
    if (cell_.empty()) return;
    if (column.kind == Kind::kText) {
      identity.*column.text = Text();
    } else if (column.kind == Kind::kNode) {
      node = Text();
    } else if (column.kind == Kind::kLabel) {
      identity.labels[column.name] = Text();
    } else if (IsBlankCell(cell_)) {
      return;
    } else if (column.kind == Kind::kLabels) {
      identity.labels.merge(ParseCellLabels(Text()));
    } else {
      const double pid = ParseCellNumber(cell_, ask_decimal_mark_).value_or(-1);
      if (pid < 0 || pid > INT32_MAX) throw BadCell("is not a process id: correct it");
      identity.pid = static_cast<int64_t>(pid);
    }
  }

  template <typename Visit>
  void ForEachCell(std::span<const BoundColumn> columns, const Visit& visit) {
    for (const BoundColumn& column : columns) {
      cell_ = reader_.cells()[column.index];
      try {
        visit(column);
      } catch (const BadCell& fault) {
        reader_.Reject(fmt::format("{} {} {}", reader_.header()[column.index], QuoteCell(cell_),
                                   fault.what()));
      }
    }
  }

  uint32_t SeriesOfRow() {
    key_.clear();
    ForEachCell(identifying_,
                [&](const BoundColumn& /*column*/) { key_.append(cell_).push_back('\0'); });
    if (const auto known = series_of_.find(key_); known != series_of_.end()) return known->second;
    Identity identity{.name = options_.name};
    if (layout_ != nullptr && identity.name.empty()) {
      identity.name = ValidUtf8(std::filesystem::path(file_.name).stem().string());
    }
    std::string node = options_.node;
    ForEachCell(identifying_,
                [&](const BoundColumn& column) { ReadIdentity(column, identity, node); });
    if (identity.name.empty()) reader_.Reject("the name is empty: fill it in, or give --name");
    // It only saves time, so it may forget.
    if (series_of_.size() >= kMostImportedContainers) series_of_.clear();
    return series_of_[key_] = staging_.Enter(std::move(identity), node);
  }

  void ReadRow() {
    row_.known = {};
    if (options_.interval_ms) {
      row_.Set(Slot::kIntervalMs, static_cast<double>(*options_.interval_ms));
    }
    ForEachCell(std::span(columns_).first(columns_.size() - identifying_.size()),
                [&](const BoundColumn& column) { ReadMeasure(column); });
    if (layout_ != nullptr) layout_->finish_row(row_);
    row_.series = SeriesOfRow();
    staging_.Add(row_);
  }

  const InputFile& file_;
  const ForeignLayout* layout_;
  const ImportOptions& options_;
  Staging& staging_;
  const TableReader::HeaderTest is_header_ = [this](std::span<const std::string> cells) {
    const bool passes = cells.size() > 1 && BindColumns(cells, layout_, options_).fault.empty();
    return TableReader::HeaderMatch{passes, CountKnownHeaders(cells, layout_, options_)};
  };
  const std::function<char()> ask_decimal_mark_ = [this] { return DecimalMark(); };
  const std::function<DateOrder()> ask_date_order_ = [this] { return OrderOfDates(); };
  QuantityReader quantities_{options_, layout_ != nullptr, ask_decimal_mark_,
                             [this] { return DecimalMarkOfQuantity(); }, staging_.notes};
  TableReader reader_;
  std::vector<BoundColumn> columns_;
  std::span<const BoundColumn> identifying_;  // The last of them.
  std::optional<char> decimal_mark_;
  std::optional<DateOrder> date_order_;
  std::unordered_map<std::string, uint32_t> series_of_;  // By the cells that identify it.
  std::string key_;
  std::string_view cell_;  // The one being read.
  std::string time_cell_;  // Of the row before, which is often of the same time.
  StagedRow row_;
};

}  // namespace

void StageTable(const InputFile& file, const ForeignLayout* layout, const ImportOptions& options,
                const ImportProgress& progress, Staging& staging) {
  TableSource(file, layout, options, staging).Read(progress);
}

}  // namespace headroom
