#include "tools/cli/help.h"

#include <gmock/gmock.h>

#include <boost/program_options/parsers.hpp>

#include "schema/model/text.h"
#include "tools/cli/parse_options.h"

namespace headroom {
namespace {

TEST(Help, OpensWithExamplesAndListsEachCommandUnderItsJob) {
  const std::string help = ProgramHelp();
  EXPECT_LT(help.find("$ headroom why api"), help.find("Usage:"));
  size_t place = 0;
  for (const CommandGroup& group : CommandGroups()) {
    place = help.find("\n" + group.job + ":\n", place);
    for (const Command& command : group.commands) {
      place = help.find("\n  " + command.name + "  ", place);
      EXPECT_NE(place, std::string::npos) << command.name;
    }
  }
}

TEST(Help, EveryCommandHasExamplesThatItAccepts) {
  for (const Command& command : AllCommands()) {
    const std::string help = CommandHelp(command);
    const std::string start = "  $ headroom " + command.name + " ";
    EXPECT_THAT(help, testing::HasSubstr(start));
    for (std::string_view lines = help; !lines.empty();) {
      std::string_view line = TakeUntil(lines, '\n');
      EXPECT_LE(line.size(), 100) << line;
      if (!line.starts_with(start)) continue;
      line.remove_prefix(start.size());
      const std::string words(Trim(TakeUntil(line, '#')));
      EXPECT_NO_THROW(ParseOptions(command, boost::program_options::split_unix(words))) << words;
    }
  }
}

}  // namespace
}  // namespace headroom
