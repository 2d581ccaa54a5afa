#include "tools/cli/parse_options.h"

#include <fmt/core.h>
#include <ini.h>

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>

#include "recorder/os/text_file.h"
#include "schema/model/error.h"
#include "schema/model/quantity.h"
#include "schema/model/text.h"

namespace headroom {
namespace {

namespace po = boost::program_options;

constexpr int64_t kLargestConfigBytes = kMiB;

const Option* FindOption(const Options& options, const std::string& name) {
  const auto found = std::ranges::find(options, name, &Option::name);
  return found == options.end() ? nullptr : &*found;
}

std::string SuggestOption(const Options& options, const std::string& name,
                          const std::string& dashes) {
  std::vector<std::string> names;
  for (const Option& option : options) names.push_back(option.name);
  const std::vector<std::string> nearest = NearestWords(name, names);
  return nearest.empty() ? "" : fmt::format(" (did you mean {}{}?)", dashes, nearest.front());
}

// A query for `sql` may begin with a line of comment, which is no option.
std::vector<po::option> TakeCommentedText(std::vector<std::string>& words) {
  if (!words.front().starts_with("-- ")) return {};
  const po::option operand("", {words.front()});
  words.erase(words.begin());
  return {operand};
}

void ReadFlags(const Command& command, const std::vector<std::string>& words,
               Arguments& arguments) {
  const Options options = OptionsOf(command);
  po::options_description known;
  for (const Option& option : options) {
    const std::string names = option.letter == 0 ? option.name : option.name + "," + option.letter;
    if (option.value_name.empty()) {
      known.add_options()(names.c_str(), "");
    } else {
      known.add_options()(names.c_str(), po::value<std::string>(), "");
    }
  }
  const std::string see_help = fmt::format("see `headroom {} --help`", command.name);
  try {
    const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    for (const po::option& given : po::command_line_parser(words)
                                       .options(known)
                                       .style(style)
                                       .extra_style_parser(TakeCommentedText)
                                       .run()
                                       .options) {
      if (given.position_key >= 0) {
        arguments.operands.push_back(given.value.front());
        continue;
      }
      std::vector<std::string>& values = arguments.values[given.string_key];
      values.push_back(given.value.empty() ? "true" : given.value.front());
      if (values.back().starts_with("--") && given.original_tokens.size() > 1) {
        throw UsageError(fmt::format("--{} needs a value: {}", given.string_key, see_help));
      }
      if (values.size() > 1 && !FindOption(options, given.string_key)->repeatable) {
        throw UsageError(fmt::format("--{} is given twice: give it once", given.string_key));
      }
    }
  } catch (const po::unknown_option& failure) {
    std::string flag = failure.get_option_name();
    flag = flag.substr(0, flag.find('='));
    const std::string name = flag.substr(std::min(flag.size(), flag.find_first_not_of('-')));
    throw UsageError(fmt::format("{} has no option {}{}: {}", command.name, flag,
                                 SuggestOption(options, name, "--"), see_help));
  } catch (const po::error& failure) {
    throw UsageError(fmt::format("{}: {}", failure.what(), see_help));
  }
  if (command.operands.empty() && !arguments.operands.empty()) {
    throw UsageError(fmt::format("{} takes only options, not '{}': {}", command.name,
                                 arguments.operands.front(), see_help));
  }
}

struct ConfigEntry {
  std::string section, key, value;
};

// A value is all between its quotation marks, or else all before a comment, which follows a blank.
std::string BareValue(std::string_view value) {
  if (value.starts_with('"') || value.starts_with('\'')) {
    for (size_t close = value.find(value.front(), 1); close != std::string_view::npos;
         close = value.find(value.front(), close + 1)) {
      const std::string_view rest = Trim(value.substr(close + 1));
      if (rest.empty() || rest.find_first_of("#;") == 0)
        return std::string(value.substr(1, close - 1));
    }
  }
  if (value.starts_with("# ") || value.starts_with("; ")) return "";
  return std::string(
      Trim(value.substr(0, std::min({value.find(" #"), value.find("\t#"), value.find(" ;")}))));
}

bool SwitchIsOn(const std::string& file, const std::string& name, const std::string& value) {
  const std::string word = ToLower(value);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw UsageError(fmt::format("{}: {} takes true or false, not '{}'", file, name, value));
}

std::vector<ConfigEntry> ConfigEntries(const std::string& file) {
  std::string text;
  try {
    text = ReadTextFile(file, kLargestConfigBytes);
  } catch (const Error& cause) {
    throw UsageError(fmt::format("cannot read --config {}: {}", file, cause.what()));
  }
  text = "\n" + ReplaceAll(ReplaceAll(ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), "\xc2\xa0", " ");
  // inih drops whatever follows a section's name. On a line of its own, it is a key or a comment.
  for (const Command& command : AllCommands()) {
    text = ReplaceAll(text, "\n[" + command.name + "]", "\n[" + command.name + "]\n");
  }
  // An indented line is a key like any other, a URL may be long, and inih knows no quotation marks.
  ini_allow_multiline = ini_allow_inline_comments = ini_use_stack = false;
  ini_initial_alloc = ini_max_line = static_cast<int>(text.size()) + 3;
  std::vector<ConfigEntry> entries;
  const auto add = [](void* list, const char* section, const char* key, const char* value) {
    static_cast<std::vector<ConfigEntry>*>(list)->push_back({section, key, BareValue(value)});
    return 1;
  };
  if (const int bad_line = ini_parse_string(text.c_str(), add, &entries); bad_line != 0) {
    std::string_view lines = text;
    for (int line = 1; line < bad_line; ++line) TakeUntil(lines, '\n');
    throw UsageError(fmt::format("{}: the line '{}' should read `option = value`", file,
                                 Trim(TakeUntil(lines, '\n'))));
  }
  return entries;
}

// One file can serve all commands: each takes the keys that it knows, and those of its own section.
void ReadConfig(const Command& command, const std::string& file, Arguments& arguments) {
  Options of_any_command;
  for (const Command& each : AllCommands())
    of_any_command = Concatenate({of_any_command, each.options});
  std::map<std::string, std::vector<std::string>> general;
  std::map<std::string, std::vector<std::string>> own;
  for (const ConfigEntry& entry : ConfigEntries(file)) {
    const std::string key = ReplaceAll(
        ToLower(entry.section.empty() ? entry.key : entry.section + "." + entry.key), "_", "-");
    const size_t dot = key.rfind('.');
    const std::string section(Trim(dot == std::string::npos ? "" : key.substr(0, dot)));
    const std::string name = key.substr(dot + 1);
    const bool for_all = section.empty() || section == "headroom";
    if (!for_all &&
        std::ranges::find(AllCommands(), section, &Command::name) == AllCommands().end()) {
      throw UsageError(fmt::format("{}: [{}] is not a command's name", file, section));
    }
    if (FindOption(of_any_command, name) == nullptr) {
      throw UsageError(fmt::format("{}: there is no option '{}'{}", file, name,
                                   SuggestOption(of_any_command, name, "")));
    }
    const Option* option = FindOption(command.options, name);
    if (option == nullptr || (!for_all && section != command.name)) continue;
    const std::string& value = entry.value;
    // A switch that is off has no value, and overrides the general section like any other.
    std::vector<std::string>& values = (for_all ? general : own)[name];
    if (option->value_name.empty() && !SwitchIsOn(file, name, value)) continue;
    if (!values.empty() && !option->repeatable && values.back() != value) {
      throw UsageError(fmt::format("{}: {} is set twice; keep one", file, name));
    }
    values.push_back(value);
  }
  arguments.values.merge(own);
  arguments.values.merge(general);
  std::erase_if(arguments.values, [](const auto& entry) { return entry.second.empty(); });
}

}  // namespace

Options OptionsOf(const Command& command) {
  return Concatenate({command.options,
                      {{"config", "FILE", "Take options from an INI file; a flag beats the file"},
                       {"help", "", "Show this help", false, 'h'}}});
}

Arguments ParseOptions(const Command& command, const std::vector<std::string>& words) {
  Arguments arguments;
  ReadFlags(command, words, arguments);
  if (const std::optional<std::string> file = arguments.Text("config")) {
    ReadConfig(command, *file, arguments);
  }
  arguments.reread = [&command, words] { return ParseOptions(command, words); };
  return arguments;
}

}  // namespace headroom
