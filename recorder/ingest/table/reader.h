#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/ingest/input_file.h"

struct csv_parser;

namespace headroom {

// The rows of a CSV file, whatever its separator, or of a file of JSON lines. Throws Error.
class TableReader {
 public:
  struct HeaderMatch {
    bool passes = false;
    size_t known_cells = 0;  // Of a row that does not pass.
  };
  using HeaderTest = std::function<HeaderMatch(std::span<const std::string>)>;

  // The header is the first row that passes the test; any rows above it are a title.
  TableReader(const InputFile& file, const HeaderTest& is_header);
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;
  ~TableReader();

  // Passes over empty rows, comments and repeats of the header.
  bool Next();
  // One for each column of the header, trimmed.
  [[nodiscard]] std::span<const std::string_view> cells() const { return cells_; }

  // If no row passed the test, the one with the most known cells, and then the most words.
  [[nodiscard]] std::span<const std::string> header() const { return header_; }
  // Each JSON line brings its own keys.
  [[nodiscard]] bool header_changed() const { return header_changed_; }
  [[nodiscard]] bool is_json() const { return is_json_; }
  [[nodiscard]] char separator() const { return separator_; }
  [[nodiscard]] double share_read() const { return lines_.share_read(); }

  // Names the file and the line of the current row.
  [[noreturn]] void Reject(std::string_view fault) const;

 private:
  void UseSeparator(char separator);
  void Feed(std::string_view text);
  void EndRow();
  void Split(std::string_view line);
  [[noreturn]] void RejectManyColumns();
  void ViewCells();
  bool NextCsvRow();
  bool NextJsonRow();
  bool FitToHeader();

  const InputFile& file_;
  LineReader lines_;
  std::unique_ptr<csv_parser> parser_;
  char separator_ = ',';
  bool is_json_ = false;
  std::string unread_json_;  // The first line, which showed the format.
  std::vector<std::string> header_;
  bool header_changed_ = false;
  int64_t row_line_ = 0;
  bool row_is_complete_ = false;
  std::string text_;  // The row's cells, end to end.
  std::vector<size_t> cell_ends_;
  std::vector<std::string_view> cells_;
};

}  // namespace headroom
