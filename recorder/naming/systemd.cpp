#include "recorder/naming/systemd.h"

#include <charconv>

#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Undoes systemd's \xNN, except for control characters.
std::string UnescapeUnit(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    uint8_t byte = 0;
    const bool escaped =
        text.size() >= 4 && text.starts_with("\\x") &&
        std::from_chars(text.begin() + 2, text.begin() + 4, byte, 16).ptr == text.begin() + 4 &&
        byte >= ' ' && byte != 0x7F;
    plain += escaped ? static_cast<char>(byte) : text.front();
    text.remove_prefix(escaped ? 4 : 1);
  }
  return plain;
}

std::string MachineName(std::string_view unit) {
  if (unit.starts_with("systemd-nspawn@")) {
    return UnescapeUnit(Between(unit, "systemd-nspawn@", ".service"));
  }
  std::string name = UnescapeUnit(Between(unit, "machine-", ".scope"));
  // libvirt puts its driver and a number before the name, and the number changes at each start.
  std::string_view rest = name;
  const std::string_view driver = TakeUntil(rest, '-');
  if ((driver == "qemu" || driver == "lxc") && ParseDigits(TakeUntil(rest, '-')) && !rest.empty()) {
    return std::string(rest);
  }
  return name;
}

// Desktops start app[-LAUNCHER]-ID-RANDOM.scope or app[-LAUNCHER]-ID[@RANDOM].service, with any
// dash in the id escaped.
std::string DesktopApplication(std::string_view unit) {
  std::string_view id = Between(unit, "app-", ".scope");
  id = id.substr(0, id.rfind('-'));
  if (id.empty()) {
    id = Between(unit, "app-", ".service");
    id = id.substr(0, id.find('@'));
  }
  return UnescapeUnit(id.substr(id.rfind('-') + 1));
}

}  // namespace

std::optional<Classification> ClassifySystemd(std::string_view path) {
  const std::string unit(LeafOf(path));
  if (const std::string machine = MachineName(unit); !machine.empty()) {
    return Classification{
        .description = {.runtime = "machine", .runtime_id = unit, .name = machine}};
  }
  // Outside a user's manager, app-server.service is a service like any other.
  std::string workload =
      path.find("user@") == std::string_view::npos ? "" : DesktopApplication(unit);
  if (workload.empty()) {
    // A user's manager is a tree of further units rather than a service.
    if (!unit.ends_with(".service") || unit.starts_with("user@")) return std::nullopt;
    if (const size_t at = unit.find('@'); at != std::string::npos) {
      workload = UnescapeUnit(unit.substr(0, at)) + "@.service";
    }
  }
  return Classification{.claim = Classification::Claim::kUnit,
                        .description = {.runtime = "systemd",
                                        .runtime_id = unit,
                                        .name = UnescapeUnit(unit),
                                        .workload = workload}};
}

}  // namespace headroom
