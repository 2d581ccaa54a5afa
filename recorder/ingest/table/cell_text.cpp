#include "recorder/ingest/table/cell_text.h"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "recorder/ingest/table/cell_time.h"
#include "schema/model/text.h"

namespace headroom {

std::string UnguardCell(std::string_view cell) {
  if (cell.starts_with('\'') && cell.find_first_of("=+-@'", 1) == 1) cell.remove_prefix(1);
  return UnescapeBytes(cell,
                       [](uint8_t byte) { return byte <= ' ' || byte == '\\' || byte > '~'; });
}

std::string HeaderKey(std::string_view header) {
  std::string key = ToLower(header);
  std::erase_if(key, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '%'; });
  return key;
}

std::string QuoteCell(std::string_view cell) {
  return "'" + Shorten(Printable(cell.substr(0, 200)), 60) + "'";
}

std::string RequireUtf8(std::string text) {
  const auto is_ascii = [](char byte) { return static_cast<unsigned char>(byte) < 0x80; };
  if (!std::ranges::all_of(text, is_ascii) && ValidUtf8(text) != text) {
    throw BadCell("is not UTF-8: save the file as UTF-8");
  }
  return text;
}

Labels ParseCellLabels(std::string_view text) {
  constexpr const char* kFault = R"(is not labels: write {"team": "web"} or team=web)";
  Labels labels;
  if (text.starts_with('{')) {
    const nlohmann::json object = nlohmann::json::parse(text, nullptr, false);
    if (!object.is_object()) throw BadCell(kFault);
    for (const auto& [key, value] : object.items()) {
      if (value.is_structured()) throw BadCell(kFault);
      if (!value.is_null())
        labels[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
    return labels;
  }
  const char separator = text.find(';') == std::string_view::npos ? ',' : ';';
  while (!text.empty()) {
    std::string_view pair = TakeUntil(text, separator);
    if (pair.find('=') == std::string_view::npos) throw BadCell(kFault);
    const std::string key(Trim(TakeUntil(pair, '=')));
    labels[key] = Trim(pair);
  }
  return labels;
}

}  // namespace headroom
