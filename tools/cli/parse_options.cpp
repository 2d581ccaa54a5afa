#include "tools/cli/parse_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <sstream>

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
    for (const po::option& given :
         po::command_line_parser(words).options(known).style(style).run().options) {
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

// Program_options does not know comments that start with a semicolon.
std::string ConfigText(const std::string& file) {
  std::string text;
  try {
    text = ReadTextFile(file, kLargestConfigBytes);
  } catch (const Error& cause) {
    throw UsageError(fmt::format("cannot read --config {}: {}", file, cause.what()));
  }
  text = ReplaceAll(ReplaceAll(text, "\r", "\n"), "\xc2\xa0", " ");
  std::string kept;
  for (std::string_view lines = text; !lines.empty();) {
    const std::string_view line = Trim(TakeUntil(lines, '\n'));
    if (!line.starts_with(';')) kept.append(line.substr(0, line.find(" ;"))).append("\n");
  }
  return kept;
}

std::string Unquoted(const std::string& value) {
  const bool quoted = value.size() >= 2 && value.front() == value.back() &&
                      (value.front() == '"' || value.front() == '\'');
  return quoted ? value.substr(1, value.size() - 2) : value;
}

bool SwitchIsOn(const std::string& file, const std::string& name, const std::string& value) {
  const std::string word = ToLower(value);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  throw UsageError(fmt::format("{}: {} takes true or false, not '{}'", file, name, value));
}

std::vector<po::option> ConfigEntries(const std::string& file) {
  std::istringstream text(ConfigText(file));
  try {
    return po::parse_config_file(text, po::options_description(), true).options;
  } catch (const po::invalid_config_file_syntax& failure) {
    throw UsageError(
        fmt::format("{}: the line '{}' should read `option = value`", file, failure.tokens()));
  }
}

// One file can serve all commands: each takes the keys that it knows, and those of its own section.
void ReadConfig(const Command& command, const std::string& file, Arguments& arguments) {
  Options of_any_command;
  for (const Command& each : AllCommands())
    of_any_command = Concatenate({of_any_command, each.options});
  std::map<std::string, std::vector<std::string>> general;
  std::map<std::string, std::vector<std::string>> own;
  for (const po::option& entry : ConfigEntries(file)) {
    const std::string key = ReplaceAll(ToLower(entry.string_key), "_", "-");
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
    const std::string value = Unquoted(entry.value.front());
    if (option->value_name.empty() && !SwitchIsOn(file, name, value)) continue;
    std::vector<std::string>& values = (for_all ? general : own)[name];
    if (!values.empty() && !option->repeatable && values.back() != value) {
      throw UsageError(fmt::format("{}: {} is set twice; keep one", file, name));
    }
    values.push_back(value);
  }
  arguments.values.merge(own);
  arguments.values.merge(general);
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
