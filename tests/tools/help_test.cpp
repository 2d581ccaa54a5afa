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
  for (const Command& command : AllCommands()) {
    const size_t heading = help.find("\n" + std::string(command.job) + ":\n");
    ASSERT_NE(heading, std::string::npos) << command.name;
    EXPECT_LT(help.find("\n  " + command.name + "  ", heading), help.find("\n\n", heading))
        << command.name;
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
