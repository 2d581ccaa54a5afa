#include "tools/metrics/jmx.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "schema/model/text.h"
#include "tools/metrics/yarn_beans.h"

namespace headroom {
namespace {

// DOMAIN:KEY=VALUE,... in which the order of the keys does not count.
struct ObjectName {
  std::string domain;
  std::map<std::string, std::string> properties;
  bool allows_more = false;

  explicit ObjectName(std::string_view text) {
    const UsageError malformed(
        fmt::format("'{}' is no object name: try Hadoop:service=NodeManager,*", text));
    domain = TakeUntil(text, ':');
    if (text.empty()) throw UsageError(malformed);
    while (!text.empty()) {
      std::string_view value = TakeUntil(text, ',');
      allows_more = allows_more || value == "*";
      if (value == "*") continue;
      if (value.find('=') == std::string_view::npos) throw UsageError(malformed);
      const std::string key(TakeUntil(value, '='));
      properties[key] = value;
    }
  }

  [[nodiscard]] bool Matches(const ObjectName& name) const {
    return MatchesGlob(domain, name.domain) &&
           (allows_more || properties.size() == name.properties.size()) &&
           std::ranges::all_of(properties, [&](const auto& wanted) {
             const auto found = name.properties.find(wanted.first);
             return found != name.properties.end() &&
                    (wanted.second == found->second || MatchesGlob(wanted.second, found->second));
           });
  }
};

}  // namespace

std::string RenderJmx(Fleet& fleet, const JmxQuery& query, int64_t now_ms) {
  const size_t colons = query.get.find("::");
  if (!query.get.empty() && colons == std::string::npos) {
    throw UsageError("get takes NAME::ATTRIBUTE");
  }
  const std::string wanted = query.get.empty() ? query.qry : query.get.substr(0, colons);
  const ObjectName pattern(wanted.empty() ? "*:*" : wanted);
  Json beans = Json::array();
  Json all_beans;
  fleet.Answer([&] { all_beans = YarnBeans(fleet, now_ms); });
  for (Json& bean : all_beans) {
    if (!pattern.Matches(ObjectName(bean["name"].get<std::string>()))) continue;
    if (query.get.empty()) {
      beans.push_back(std::move(bean));
    } else if (const std::string key = query.get.substr(colons + 2); bean.contains(key)) {
      beans.push_back(
          {{"name", bean["name"]}, {"modelerType", bean["modelerType"]}, {key, bean[key]}});
    }
  }
  if (!query.get.empty() && beans.empty()) {
    throw NotFound(fmt::format("there is no {}: /jmx lists all that is known", query.get));
  }
  Json document{{"beans", std::move(beans)}};
  for (const auto& [file, reason] : fleet.omissions.files) {
    document["files_left_out"].push_back({{"file", file.string()}, {"reason", reason}});
  }
  return DumpJson(document, 2) + "\n";
}

}  // namespace headroom
