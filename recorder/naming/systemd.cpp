#include "recorder/naming/systemd.h"

#include "recorder/naming/path_words.h"
#include "schema/model/cgroup_path.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

// Undoes systemd's \xNN, except for control characters.
std::string UnescapeUnit(std::string_view text) {
  return UnescapeBytes(text, [](uint8_t byte) { return byte >= ' ' && byte != 0x7F; });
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

}  // namespace

constinit const Runtime kSystemdRuntime{.name = "systemd", .classify = ClassifySystemd};

}  // namespace headroom
