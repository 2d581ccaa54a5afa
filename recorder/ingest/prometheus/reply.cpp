#include "recorder/ingest/prometheus/reply.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "recorder/ingest/scratch_file.h"
#include "schema/model/error.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

constexpr size_t kDeepestReply = 12;
constexpr size_t kMostPointsInSeries = 4'000'000;
constexpr size_t kMostLabelsInSeries = 1000;
constexpr size_t kMostWarnings = 5;

// The file's bytes for the parser, which would otherwise gather a token of any length.
class ReplyBytes {
 public:
  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    char operator*() const { return bytes->Peek(); }
    Iterator& operator++() {
      bytes->Advance();
      return *this;
    }
    bool operator==(const Iterator& /*end*/) const { return bytes->AtEnd(); }

    ReplyBytes* bytes;
  };

  ReplyBytes(const InputFile& file, const ImportProgress& progress)
      : file_(file), progress_(progress), offset_(file.first_byte) {}

  bool AtEnd() {
    if (next_ < filled_) return false;
    progress_("reading", static_cast<double>(offset_) / static_cast<double>(file_.size_bytes + 1));
    filled_ = ReadAt(file_.descriptor, offset_, buffer_);
    offset_ += static_cast<int64_t>(filled_);
    next_ = 0;
    return filled_ == 0;
  }
  [[nodiscard]] char Peek() const { return buffer_[next_]; }
  void Advance() {
    line_ += buffer_[next_++] == '\n' ? 1 : 0;
    if (++token_bytes_ > kLongestLineBytes) {
      Reject(fmt::format("a value is longer than the limit of {}: check the file and --from",
                         FormatBytes(kLongestLineBytes)));
    }
  }
  void EndToken() { token_bytes_ = 0; }
  [[noreturn]] void Reject(std::string_view fault) const {
    throw Error(fmt::format("{} line {}: {}", file_.name, line_, fault));
  }

 private:
  const InputFile& file_;
  const ImportProgress& progress_;
  int64_t offset_;
  std::vector<char> buffer_ = std::vector<char>(64 * kKiB);
  size_t filled_ = 0;
  size_t next_ = 0;
  int64_t line_ = 1;
  int64_t token_bytes_ = 0;
};

// {"data": {"result": [{"metric": {"pod": "a"}, "values": [[1700000000, "1.5"]]}]}}
class ReplyParser final : public nlohmann::json_sax<nlohmann::json> {
 public:
  ReplyParser(ReplyBytes& bytes, const PrometheusVisitor& visit, std::set<std::string>& warnings)
      : bytes_(bytes), visit_(visit), warnings_(warnings) {}

  void RequireSuccess() const {
    if (!failure_.empty()) {
      bytes_.Reject(fmt::format("Prometheus answered '{}': try a shorter range",
                                Shorten(Printable(failure_), 200)));
    }
    if (!has_result_) RejectShape();
  }

  bool null() override { return true; }
  bool boolean(bool flag) override {
    if (flag && keys_.size() == 1 && keys_[0] == "isPartial") warnings_.insert("partial response");
    return true;
  }
  bool binary(binary_t& /*bytes*/) override { return true; }
  bool number_integer(number_integer_t number) override {
    return Number(static_cast<double>(number));
  }
  bool number_unsigned(number_unsigned_t number) override {
    return Number(static_cast<double>(number));
  }
  bool number_float(number_float_t number, const string_t& /*text*/) override {
    return Number(number);
  }
  bool string(string_t& text) override {
    bytes_.EndToken();
    if (keys_.size() == 1 && keys_[0] == "error") failure_ = text;
    // Those of PromQL itself are hints about the query, with a whole reply.
    if (keys_.size() == 2 && keys_[0] == "warnings" && !text.starts_with("PromQL ") &&
        warnings_.size() < kMostWarnings) {
      warnings_.insert(Shorten(Printable(text), 200));
    }
    if (InSeries("metric")) labels_[keys_.back()] = text;
    if (labels_.size() > kMostLabelsInSeries) RejectShape();
    if (!InPoint()) return true;
    double value = 0;
    const char* end = text.data() + text.size();
    if (text != "+Inf" && std::from_chars(text.data(), end, value).ptr != end) RejectShape();
    return Number(text == "+Inf" || text.empty() ? NAN : value);
  }
  bool key(string_t& name) override {
    bytes_.EndToken();
    keys_.back() = name;
    return true;
  }
  bool start_object(size_t /*size*/) override { return Enter(); }
  bool start_array(size_t /*size*/) override {
    has_result_ = has_result_ || (keys_.size() == 2 && InResult());
    unix_ms_.reset();
    return Enter();
  }
  bool end_object() override {
    if (keys_.size() == 4 && InResult()) {
      visit_(labels_, points_);
      labels_.clear();
      points_.clear();
    }
    return end_array();
  }
  bool end_array() override {
    keys_.pop_back();
    return true;
  }
  bool parse_error(size_t /*place*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*failure*/) override {
    bytes_.Reject("not complete JSON in UTF-8: save the whole reply of /api/v1/query_range");
  }

 private:
  [[noreturn]] void RejectShape() const {
    bytes_.Reject("not a reply of Prometheus: save that of /api/v1/query_range, or check --from");
  }
  [[nodiscard]] bool InResult() const { return keys_[0] == "data" && keys_[1] == "result"; }
  [[nodiscard]] bool InSeries(std::string_view part) const {
    return keys_.size() > 4 && keys_[3] == part && InResult();
  }
  [[nodiscard]] bool InPoint() const { return InSeries("values") || InSeries("value"); }

  bool Enter() {
    bytes_.EndToken();
    keys_.emplace_back();
    if (keys_.size() > kDeepestReply) RejectShape();
    return true;
  }
  bool Number(double number) {
    bytes_.EndToken();
    if (!InPoint()) return true;
    if (!unix_ms_) {
      if (std::isnan(number) || number < 0 || number * kSecondMs >= kLatestImportedMs) {
        bytes_.Reject("a time is not in Unix seconds between 1970 and 2200: correct it");
      }
      unix_ms_ = std::llround(number * kSecondMs);
    } else {
      points_.push_back({*unix_ms_, number});
    }
    if (points_.size() > kMostPointsInSeries) {
      bytes_.Reject(
          fmt::format("a series has more than the limit of {} points: save shorter ranges",
                      kMostPointsInSeries));
    }
    return true;
  }

  ReplyBytes& bytes_;
  const PrometheusVisitor& visit_;
  std::set<std::string>& warnings_;
  std::vector<std::string> keys_;  // The current one at each depth; empty in a list.
  Labels labels_;
  std::vector<PrometheusPoint> points_;
  std::optional<int64_t> unix_ms_;
  bool has_result_ = false;
  std::string failure_;
};

}  // namespace

std::set<std::string> ReadPrometheusReplies(const InputFile& file, const PrometheusVisitor& visit,
                                            const ImportProgress& progress) {
  ReplyBytes bytes(file, progress);
  std::set<std::string> warnings;
  do {
    ReplyParser parser(bytes, visit, warnings);
    nlohmann::json::sax_parse(ReplyBytes::Iterator{&bytes}, ReplyBytes::Iterator{&bytes}, &parser,
                              nlohmann::json::input_format_t::json, false);
    parser.RequireSuccess();
    while (!bytes.AtEnd() && static_cast<unsigned char>(bytes.Peek()) <= ' ') bytes.Advance();
  } while (!bytes.AtEnd());
  return warnings;
}

}  // namespace headroom
