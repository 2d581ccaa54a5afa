#include "tests/support/web.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

#include "recorder/os/http_session.h"
#include "schema/model/text.h"

namespace headroom {

Fetched Fetch(const std::string& url, const std::vector<std::string>& headers) {
  Fetched fetched;
  fetched.status = HttpSession()
                       .Make({.url = url,
                              .headers = headers,
                              .timeout_ms = 60'000,
                              .take = [&](std::string_view piece) { fetched.body += piece; }})
                       .status;
  return fetched;
}

Json FetchJson(const std::string& url) {
  const auto [status, body] = Fetch(url);
  if (status != 200) throw std::runtime_error(fmt::format("{}: {} {}", url, status, body));
  return Json::parse(body);
}

std::string UrlEncoded(const std::string& text) {
  std::string encoded;
  for (const char c : text) encoded += fmt::format("%{:02x}", static_cast<uint8_t>(c));
  return encoded;
}

std::string ListeningUrl(const Process& process) {
  constexpr std::string_view kWords = "listening on ";
  std::string log;
  const auto has_said = [&] {
    log = process.err();
    return log.find(kWords) != std::string::npos && log.ends_with('\n');
  };
  if (!Eventually(has_said)) throw std::runtime_error("it does not listen: " + log);
  std::string_view rest = std::string_view(log).substr(log.rfind(kWords) + kWords.size());
  return std::string(TakeUntil(rest, '\n'));
}

std::vector<Exposed> ParseExposition(const std::string& text) {
  std::vector<Exposed> series;
  for (std::string_view lines = text; !lines.empty();) {
    std::string_view line = TakeUntil(lines, '\n');
    if (line.starts_with('#') || line.find('{') == std::string_view::npos) continue;
    Exposed& exposed = series.emplace_back();
    exposed.name = TakeUntil(line, '{');
    while (line.front() != '}') {
      std::string& value = exposed.labels[std::string(TakeUntil(line, '='))];
      size_t at = 1;
      for (; line.at(at) != '"'; ++at) {
        const bool escaped = line[at] == '\\';
        at += escaped ? 1 : 0;
        value += escaped && line[at] == 'n' ? '\n' : line[at];
      }
      line.remove_prefix(at + (line.at(at + 1) == ',' ? 2 : 1));
    }
    line.remove_prefix(2);
    exposed.value = std::stod(std::string(TakeUntil(line, ' ')));
    if (!line.empty()) exposed.unix_ms = std::stoll(std::string(line));
  }
  return series;
}

}  // namespace headroom
