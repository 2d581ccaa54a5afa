#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <ctime>
#include <iterator>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "schema/model/quantity.h"
#include "schema/model/text.h"
#include "tests/support/history_builder.h"
#include "tests/support/temp_dir.h"
#include "tools/cli/parse_time.h"
#include "tools/top/viewer.h"

namespace headroom::top {

// The words of the first line that has `start` at its start; none if there is no such line.
inline std::vector<std::string> WordsOfLine(const std::string& screen, const std::string& start) {
  const size_t at = ("\n" + screen).find("\n" + start);
  if (at == std::string::npos) return {};
  std::istringstream line(screen.substr(at, screen.find('\n', at) - at));
  return {std::istream_iterator<std::string>(line), {}};
}

// A viewer without a terminal, on a file that the test writes. Local time is UTC meanwhile.
class TopScene : public testing::Test {
 protected:
  void SetUp() override {
    if (const char* zone = std::getenv("TZ")) zone_ = zone;
    setenv("TZ", "UTC", 1);
    tzset();
  }
  void TearDown() override {
    zone_ ? setenv("TZ", zone_->c_str(), 1) : unsetenv("TZ");
    tzset();
  }

  // `web` is near its memory limit, `db` uses the most, and `batch` has no limits.
  void StartThree() {
    HistoryBuilder::Run& web = history.Start("web", {{"team", "Shop"}});
    web.limits = {.memory_bytes = Limit::Own(128 * kMiB), .cpu_cores = Limit::Own(2)};
    web.values[Metric::kMemory] = 124 * kMiB;
    HistoryBuilder::Run& db = history.Start("db", {{"team", "data"}});
    db.limits = {.memory_bytes = Limit::Own(8 * kGiB), .cpu_cores = Limit::Own(4)};
    db.values = {{Metric::kCpu, 2}, {Metric::kMemory, 2 * kGiB}};
    history.Start("batch").identity.workload = "nightly";
  }

  void Open(ViewerOptions options = {}) {
    if (options.databases.empty()) options.databases = {file};
    options.parse_time = ParseTimeMs;
    viewer_ = std::make_unique<Viewer>(options, now_ms());
  }
  void Press(const std::vector<Key>& keys) { viewer_->Press(keys, now_ms(), size); }
  void Type(const std::string& text) {
    const std::vector<uint8_t> bytes(text.begin(), text.end());
    Press({bytes.begin(), bytes.end()});
  }
  void Refresh() { viewer_->Refresh(now_ms()); }

  [[nodiscard]] int64_t now_ms() const { return history.clock.now.unix_ms; }
  [[nodiscard]] const View& view() const { return viewer_->view(); }
  Lines ScreenLines() { return viewer_->Screen(now_ms(), size); }
  std::string Screen() {
    std::string text;
    for (const Line& line : ScreenLines()) text += line.Text() + "\n";
    return text;
  }
  std::string Title() { return std::string(Trim(ScreenLines().front().Text())); }
  std::vector<std::string> Words(const std::string& start) { return WordsOfLine(Screen(), start); }
  // The first word of each row of the list.
  std::vector<std::string> Names() {
    std::vector<std::string> names;
    const Lines lines = ScreenLines();
    for (size_t index = 5; index < 5 + PageRows(view(), size); ++index) {
      const std::string text = lines[index].Text();
      if (text.front() != ' ') names.push_back(text.substr(0, text.find(' ')));
    }
    return names;
  }
  std::string Highlighted() {
    for (const Line& line : ScreenLines()) {
      if (line.highlighted) return line.Text().substr(0, line.Text().find(' '));
    }
    return "";
  }
  // That of the first cell with this text.
  std::optional<Tone> ToneOf(const std::string& text) {
    for (const Line& line : ScreenLines()) {
      for (const Cell& cell : line.cells) {
        if (cell.text.find(text) != std::string::npos) return cell.tone;
      }
    }
    return std::nullopt;
  }

  TempDir folder;
  std::string file = folder / "node1.db";
  HistoryBuilder history{file};
  Size size;

 private:
  std::optional<std::string> zone_;
  std::unique_ptr<Viewer> viewer_;
};

}  // namespace headroom::top
