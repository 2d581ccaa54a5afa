#include "tools/cli/alerting_options.h"

#include <utility>

#include "schema/model/text.h"

namespace headroom {

Option AlertRuleOption() {
  return {"alert", "RULE",
          "Change a kind of alert, as in 'throttled off where namespace=batch' or "
          "'memory_limit_soon above=90%'",
          true};
}

Options AlertFlags() {
  return {{"alert-url", "URL",
           "Send alerts there: Alertmanager's /api/v2/alerts, or else a JSON webhook"},
          {"alert-token-file", "FILE", "Send them with the bearer token in this file"},
          {"alert-ca-file", "FILE", "Trust these certificates, in place of the system's"},
          {"alert-state", "FILE", "Note here what was sent (default: beside the database)"}};
}

AlertOptions AlertOptionsOf(const Arguments& arguments,
                            std::vector<std::filesystem::path> databases) {
  return {std::move(databases),
          arguments.All("alert"),
          WhyOptionsOf(arguments),
          arguments.Text("alert-url").value_or(""),
          arguments.File("alert-token-file"),
          arguments.File("alert-ca-file"),
          arguments.File("alert-state")};
}

std::string WhyOptionsOf(const Arguments& arguments) {
  std::string options;
  for (const std::string& database : arguments.All("db")) {
    options += " --db " + QuoteForShell(std::filesystem::absolute(database).string());
  }
  return options;
}

}  // namespace headroom
