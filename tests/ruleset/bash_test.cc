// Generated lines run in real bash, whose PATH holds little but stubs that log their arguments.
// Whatever bash runs of a line that raised no doubt, the analysis must have reported.
#include <filesystem>
#include <random>

#include <gtest/gtest.h>

#include "base/os/files.h"
#include "base/os/process.h"
#include "base/text.h"
#include "ruleset/shell/actions.h"
#include "ruleset/shell/programs.h"
#include "tests/ruleset/world.h"
#include "tests/scratch_folder.h"

namespace toolgate {
namespace {

using Forms = std::span<const std::string_view>;

// %L is a list, %C a command, %W a word, %P a program and %Q a list in single quotes. The first
// forms of each table lead to no further list.
constexpr std::string_view list_forms[] = {
    "%C",           "%C",       "%C; %C",  "%C && %C", "%C || %C",
    "%C | %C",      "%C\n%C",   "! %C",    "%C & %C",  "%C # %W \\\n%C",
    "%C &\\\n& %C", "%C |\n%C", "time %C", "%C |& %C", "%C;#%C\n%C"};
constexpr std::string_view command_forms[] = {"%P",
                                              "%P %W",
                                              "%P %W %W",
                                              "%P %W%W",
                                              "%P\t%W \\\n %W",
                                              "v=%W %P",
                                              "v=%W",
                                              "%P %W 2>&1",
                                              "2>/dev/null %P %W",
                                              "%P 1 2>&- %W",
                                              "%P <<<%W",
                                              "env CI=1 %P %W",
                                              "timeout 9 %P %W",
                                              "nice -n 1 %P",
                                              "command %P %W",
                                              "echo %W",
                                              "%P x | xargs %P %W",
                                              "[[ %W == %W ]]",
                                              "( %L )",
                                              "{ %L; }",
                                              "if %L; then %L; else %L\nfi",
                                              "for v in %W b; do %L; done",
                                              "for v in a 'b c'\ndo %P $v \"$v\"; done",
                                              "until %L; :; do %L; done",
                                              "case %W in a) %L;; (*|b) %L\nesac",
                                              "bash -c %Q",
                                              "sh -ec %Q",
                                              "{ %P <<E\n%W $(%L)\n%P\nE\n}",
                                              "{ %P <<'E'; %P\n$(%P)\\\nE\n}",
                                              "{ %P <<-E <<\\F\n\t`%P`\n\tE\n%P\nF\n}",
                                              "{ %P <<E\nx\\\nE\n%P\nE\\\n\n%P\n}"};
constexpr std::string_view word_forms[] = {"a",
                                           "-b",
                                           "''",
                                           "'a  b'",
                                           R"("a\"\b\$")",
                                           R"(a\ b\;)",
                                           "a#b",
                                           "'$(p1)'",
                                           "\"';p2 #\"",
                                           "a\\\nb",
                                           "'a\\\nb'",
                                           R"($'\t\'\101;')",
                                           "$v",
                                           "\"${v:-a b}\"",
                                           "${v#a}",
                                           "{a,b}",
                                           "{}",
                                           "~/a",
                                           "x=~",
                                           "*",
                                           "$?",
                                           "\"$\"",
                                           "$((1+2))",
                                           "\"$(cat <<'E'\n)'\"`p1`\n\nE\n)\"",
                                           "$(%L)",
                                           "\"a$(%L)\"",
                                           "`%P \\`%P\\``",
                                           "\"`%P a`\"",
                                           "<(%L)",
                                           "$\\\n(%L)",
                                           "$(%L # )\n)"};
constexpr std::string_view program_forms[] = {"p1", "p2", "no", "'p'1", "\\p2", "p\\\n1", "\"no\""};
constexpr std::size_t flat_commands = 18;
constexpr std::size_t flat_words = 24;

// Put in anywhere, to reach what the tables do not. None can name a file outside the scratch
// folder.
constexpr std::string_view stray_texts[] = {"'", "\"", "\\", "\\\n", "\n",  " ", "#",
                                            "`", "$",  "(",  ")",    "{",   "}", ";",
                                            "&", "|",  "!",  "=",    " p2 "};

class LineMaker {
 public:
  explicit LineMaker(unsigned seed) : random_(seed) {}

  std::string line() {
    std::string text = fill("%L", 2);
    for (std::size_t strays = below(2) * (1 + below(2)); strays > 0; --strays) {
      // Not in a path, nor where it would make a loop endless.
      const std::size_t at = below(text.size());
      if (!text.contains("until") && text.find('/', at - std::min<std::size_t>(at, 5)) > at + 5)
        text.insert(at, pick(stray_texts));
    }
    return text;
  }

 private:
  std::size_t below(std::size_t count) { return random_() % count; }
  std::string_view pick(Forms forms) { return forms[below(forms.size())]; }

  std::string fill(std::string_view form, int depth) {
    std::string text;
    for (std::size_t at = 0; at < form.size(); ++at)
      text += form[at] == '%' ? make(form[++at], depth) : std::string(1, form[at]);
    return text;
  }

  std::string make(char kind, int depth) {
    const bool is_flat = depth == 0 || below(2) == 0;
    if (kind == 'L') return fill(pick(list_forms), depth - 1);
    if (kind == 'Q') return shell_words({make('L', depth)});
    if (kind == 'C')
      return fill(pick(Forms(command_forms, is_flat ? flat_commands : std::size(command_forms))),
                  depth);
    if (kind == 'W')
      return fill(pick(Forms(word_forms, is_flat ? flat_words : std::size(word_forms))), depth);
    return std::string(pick(program_forms));
  }

  std::mt19937 random_;
};

bool fits(ShellArguments reported, Forms ran) {
  if (reported.empty()) return ran.empty();
  const ShellArgument& word = reported.front();
  if (word.is_many && fits(reported.subspan(1), ran)) return true;
  if (ran.empty() || !(word.is_computed() ? ran[0].starts_with(word.lead()) : ran[0] == word.text))
    return false;
  return fits(reported.subspan(word.is_many ? 0 : 1), ran.subspan(1));
}

class StubbedBash {
 public:
  StubbedBash() {
    for (const char* folder : {"/bin", "/work", "/log"})
      std::filesystem::create_directory(scratch_.path() + folder);
    // A file for each process, since they run side by side.
    const std::string logs =
        format("printf '%s\\0' \"${{0##*/}}\" \"$@\" > {}/log/$$\n", scratch_.path());
    for (const std::string_view name : {"p1", "p2", "no"}) {
      const std::string path = format("{}/bin/{}", scratch_.path(), name);
      write_file(path, format("#!/bin/sh\n{}exit {}\n", logs, name == "no" ? 1 : 0)).value();
      std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    }
    for (const char* name : {"bash", "sh", "cat", "env", "nice", "timeout", "xargs"}) {
      std::filesystem::create_symlink(find_program({{name}, own_environment(), "/"}).value(),
                                      format("{}/bin/{}", scratch_.path(), name));
    }
  }

  std::string folder() const { return scratch_.path() + "/work"; }

  // The arguments of each stub that ran, with a NUL after each.
  std::vector<std::string> run(const std::string& line) const {
    // Descriptor 9 keeps the pipe open until what runs in the background has ended too.
    output_of({{"bash", "-c", R"(timeout 60 bash -c -- "$0" 9>&1; :)", line},
               {{"PATH", scratch_.path() + "/bin"}, {"HOME", folder()}},
               folder()});
    std::vector<std::string> records;
    for (const auto& entry : std::filesystem::directory_iterator(scratch_.path() + "/log")) {
      records.push_back(read_file(entry.path(), max_line_bytes).value().value());
      std::filesystem::remove(entry.path());
    }
    return records;
  }

 private:
  ScratchFolder scratch_;
};

// TOOLGATE_BASH_LINES asks for a longer run.
TEST(RealBash, RunsOnlyWhatWasReported) {
  const std::string asked = environment_variable("TOOLGATE_BASH_LINES");
  const unsigned lines = asked.empty() ? 250 : static_cast<unsigned>(std::stoul(asked));
  const StubbedBash bash;
  const Places places{.home = bash.folder(), .project = bash.folder()};
  MemoryFilesystem files;
  files.add(bash.folder() + "/");
  unsigned accepted = 0;
  std::size_t compared = 0;
  for (unsigned seed = 0; seed < lines; ++seed) {
    const std::string line = LineMaker(seed).line();
    const std::vector<LineAction> actions =
        analyse_line(line, {bash.folder()}, places, files).value();
    if (std::ranges::any_of(actions, [](const LineAction& action) {
          return std::holds_alternative<Doubt>(action.what) ||
                 std::holds_alternative<FileUse>(action.what);
        }))
      continue;
    ++accepted;
    for (const std::string& record : bash.run(line)) {
      std::vector<std::string_view> ran = split(record, '\0');
      ran.pop_back();
      ++compared;
      EXPECT_TRUE(std::ranges::any_of(
          actions,
          [&](const LineAction& action) {
            const auto* command = std::get_if<CommandUse>(&action.what);
            if (command == nullptr) return false;
            // A stray word can make a stub the shell's script, as in `bash p2`.
            const bool is_script =
                command->kind == ProgramKind::unknown && is_shell(command->words[0].text);
            return fits(ShellArguments(command->words).subspan(is_script ? 1 : 0), ran);
          }))
          << "seed " << seed << " ran [" << join(ran, "] [") << "] in:\n"
          << line;
    }
  }
  RecordProperty("accepted", std::to_string(accepted));
  RecordProperty("compared", std::to_string(compared));
  EXPECT_GT(accepted, lines / 2);
  EXPECT_GT(compared, accepted);
}

}  // namespace
}  // namespace toolgate
