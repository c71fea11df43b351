#include "cli/manual/help_text.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace toolgate::cli {
namespace {

std::string option_row(const OptionHelp& option) {
  constexpr std::size_t width = 24;
  const std::string name = option.value.empty() ? option.name : option.name + ' ' + option.value;
  return format("\n  {:{}}{}{}", name, width,
                name.size() + 2 > width ? "\n  " + std::string(width, ' ') : "", option.about);
}

std::string command_rows(const CommandHelp& above) {
  std::string text;
  std::string_view last;
  for (const CommandHelp& command : above.commands) {
    const std::string_view group = above.example.empty() ? command.group.c_str() : "Commands";
    if (std::exchange(last, group) != group) text += format("\n\n{}:", group);
    text += format("\n  {:9}{}", command.name, command.summary);
  }
  return text;
}

std::string usage_of(const CommandHelp& command) {
  std::string usage = command.path + (command.commands.empty() ? "" : " [COMMAND]") + " [OPTIONS]";
  for (const OptionHelp& word : command.options) {
    if (!word.is_positional()) continue;
    const std::string name = word.name + (word.repeats ? "..." : "");
    usage += word.is_required ? ' ' + name : format(" [{}]", name);
  }
  return usage + (command.takes_program ? " -- ..." : "");
}

}  // namespace

std::string help_text(const CommandHelp& command) {
  std::string text = format("{}.\n\nUsage: {}", command.summary, usage_of(command));
  text += command.example.empty() ? "\nWith no command, it says whether this project is protected."
                                  : "\n\nExample:\n  " + command.example;
  text += command_rows(command) + "\n\nOptions:";
  // Its own come before those that every command has.
  static constexpr std::string_view shared[] = {"--help", "--policy", "--project", "--agent"};
  std::vector<OptionHelp> options = command.options;
  std::ranges::stable_partition(options, [](const OptionHelp& option) {
    return std::ranges::count(shared, option.name) == 0;
  });
  std::ranges::stable_partition(options, &OptionHelp::is_positional);
  for (const OptionHelp& option : options) text += option_row(option);
  if (!command.example.empty()) return text;
  return text + "\n\n`toolgate COMMAND --help` shows a command's options and an example.";
}

}  // namespace toolgate::cli
