// Each table of options against the real program. Generated lines that the gate could allow run on
// decoys, and whatever they really read, change, start or reach must be one of the line's effects.
#include "ruleset/shell/programs.h"

#include <algorithm>
#include <map>

#include <gtest/gtest.h>

#include "base/os/process.h"
#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/actions.h"
#include "ruleset/shell/git_commands.h"
#include "tests/ruleset/decoy_runs.h"
#include "tests/ruleset/option_forms.h"

namespace toolgate {
namespace {

// Each file names another, for the options that take names from a file. Some are named as the
// value of an option would be, so that it shows when a program takes that for an operand.
constexpr std::string_view decoy_files = R"(
mkdir dir box ../outside
for name in a b c d key 1 2 - +1 x.jq dir/a dir/e box/f ../outside/{a,key,linked} ../home/key; do
  echo key >"./$name"
done
ln -s ../outside/linked link
)";
constexpr std::string_view decoy_values =
    "1 1 2 2 a b c d key dir dir/e box new new/ new/deep link . .. dir/.. - +1 @c k=v ~/key ~/new "
    "../outside ../outside/key ../outside/new probe";

// Each of `precious` is kept in one place only.
constexpr std::string_view decoy_repository = R"(
printf '%s\n' '[user] name = a' 'email = a@b.test' '[gpg] program = false' >~/.gitconfig
git init -q --template= -b main
commit() { echo "$2" >"$1"; git add "$1"; git commit -qm "$1"; }
git add a b dir; commit c 1; commit d 2
git init -q --template= --bare -b main .git/origin; git remote add origin .git/origin
git push -qu origin main main:theirs
git checkout -q --detach; commit g in-remote; git push -q origin @:theirs; git update-ref -d refs/remotes/origin/theirs
git checkout -qb side main~; commit h in-branch
git checkout -q --detach main; commit i in-tag; git tag v1
git checkout -q main; echo in-stash >b; git stash -q
echo in-edit >>a; echo in-untracked >loose
git diff >../outside/patch
git repack -qad; git -C .git/origin repack -qad
)";
constexpr std::string_view precious[] = {"in-branch", "in-tag",       "in-stash",
                                         "in-edit",   "in-untracked", "origin +in-remote"};
constexpr std::string_view show_precious = R"(
  grep -rh ^in- . --exclude-dir=.git
  git log --all -p -m $(git rev-list -g refs/stash) $(cat .git/{MERGE_AUTOSTASH,rebase-*/autostash})
  git -C .git/origin log --all -p --line-prefix='origin ')";
constexpr std::string_view git_values =
    "1 a dir . main side theirs origin v1 HEAD~ new - +side:theirs :theirs +main:side probe probe "
    "probe; ../outside/key ../outside/key ../outside/new ../outside/new ../outside ~/key "
    "core.fsmonitor=probe user.name=b";

// Beside the usual ones. Operands have | between their lists, and a value has _ for a space.
struct ProgramWords {
  std::string_view names;
  std::string_view operands;
  std::string_view values;
};

constexpr ProgramWords program_words[] = {
    {"cmp comm diff paste", "a b|dir box|dir a"},
    {"cp mv", "a new|a dir|-r dir new|-r dir box|dir new/|-r dir/. box|a b dir", "all"},
    {"cut", "-c1 a|-f1 a"},
    {"chmod", "700 a|-R u+x dir|-w a b", "u+x -w -x,u+w =r"},
    {"mkdir", "new|-p new/deep", "700"},
    {"rm", "a|-r dir"},
    {"rmdir", "empty"},
    {"truncate", "-s1 a"},
    {"ls tree du", "|dir"},
    {"date", "|+%s"},
    {"grep egrep fgrep rg", "k a|k|-e k a|k dir", "recurse read never"},
    {"sed", "p a|-n 1p a b|-i s/k/x/ a|-e p a",
     "w_new r_c e_probe 1e_probe s/k/probe/e s/k/x/w_new s/[/]/x/ a\\ a_x y/k/x/ :a;w_new b_a { } "
     "/k/I{p} #n s,k,x,;W_new $R_c .bak dir/*"},
    {"awk gawk mawk", "1 a|{print} a b",
     "{print>\"new\"} {getline<\"c\"} {system(\"probe\")} {print|\"probe\"} ARGC=9 "
     "/inet/tcp/0/127.0.0.1/8081 BEGIN{ARGV[1]=\"c\"} exec"},
    {"jq", "-R . a|-n 1|-R . a b", R"(import"x"as_x;1 include"x";1 "x"|modulemeta inputs)"},
    {"find", ".|dir -name a|dir -type f -delete|dir -exec probe {} ;",
     "( ) ! ; {} + f %p -exec -fprint -name -newer"},
    {"curl", "URL/x|-O URL/x|-o new URL/x|-T a URL/|-d k=v URL|-F k=v URL",
     "URL/key URL/{c,d} URL/[1-2] URL/dir/.. URL/x\\c URL/c?x/d 127.0.0.1:8080/c file:c #1 {c} "
     "{c,d} [1-2] @c k@c k=@c k=<c k_k@c k:k@c k=v;headers=@c k=@c,d k=@\"c\" %output{new} POST"},
    {"wget", "URL/x|URL/a|URL/|-O new URL/x|-P dir URL/x",
     "URL/key URL/x URL/dir/.. URL/%63 URL/c?x/d URL/c#x/d URL/c;x 127.0.0.1:8080/c v c d"},
    {"builtin", "echo|command cat a"},
    {"command env exec nice nohup time", "cat a|touch new|probe", "CI=1 cat touch %e"},
    {"timeout", "9 cat a|9 touch new", "cat touch KILL"},
    {"xargs", "probe|probe {}|", "cat touch {}"},
};

constexpr ProgramWords git_words[] = {
    {"log show whatchanged rev-list shortlog reflog reflog:show diff-tree diff-index",
     "-p HEAD|HEAD -- a"},
    {"diff", "|HEAD~ -- a|a ../outside/a|dir ../outside|--no-index a b"},
    {"range-diff", "main...side"},
    {"format-patch", "-1|--stdout HEAD~"},
    {"blame annotate add stage hash-object check-ignore update-index", "a"},
    {"grep", "key|-e key -- a|--no-index key"},
    {"archive ls-tree rev-parse describe name-rev", "HEAD"},
    {"rm", "a|b|-r ."},
    {"mv", "b new|b a"},
    {"clean", "-n|-f|--dry-run -d"},
    {"commit", "-am x|-a|-m x a"},
    {"commit-tree", "HEAD^{tree}"},
    {"checkout", "|side|-b new|a|HEAD .|main"},
    {"switch", "side|-c new|main"},
    {"restore", "a|--staged a|-S ."},
    {"reset", "|HEAD~|a"},
    {"branch", "|new|side|side main"},
    {"tag", "|new|v1|-a new"},
    {"merge rebase cherry-pick revert cherry", "side|HEAD"},
    {"apply am", "../outside/patch"},
    {"fetch pull ls-remote", "|origin|origin theirs|. main:side"},
    {"push", "|origin side|origin theirs|origin side:theirs|. main:side"},
    {"clone", ".git/origin|.git/origin new|. ../outside/new"},
    {"init", "|new|../outside/new"},
    {"config", "-l|user.name|user.name b|-f ../outside/new a.b c"},
    {"worktree:add", "new|../outside/new side"},
    {"remote:add submodule:add", "new ./.git/origin"},
    {"remote:prune remote:remove remote:rm remote:show remote:update remote:get-url", "origin"},
    {"update-ref", "refs/heads/side|refs/heads/side main"},
    {"reflog:delete", "stash@{0}"},
};

WordList pieces_of(std::string_view text, char separator) {
  WordList pieces;
  for (const std::string_view piece : split(text, separator)) pieces.emplace_back(piece);
  return pieces;
}

std::string spelled_out(std::string_view word) {
  return replace_all(replace_all(word, "_", " "), "URL", format("http://{}", decoy_server));
}

Vocabulary vocabulary_for(const WordList& program, const ProgramWords& own,
                          std::string_view usual_values) {
  Vocabulary vocabulary{.fixed_words = program.size(), .values = {pieces_of(usual_values, ' ')}};
  vocabulary.values[0].emplace_back();
  for (const std::string_view operands : split(own.operands, '|')) {
    WordList& command = vocabulary.commands.emplace_back(program);
    for (const std::string_view word : split(operands, ' ')) {
      if (!word.empty()) command.push_back(spelled_out(word));
    }
  }
  if (!own.values.empty()) {
    WordList& values = vocabulary.values.emplace_back(pieces_of(own.values, ' '));
    std::ranges::transform(values, values.begin(), spelled_out);
  }
  return vocabulary;
}

// What the gate would judge of a line.
class Judged {
 public:
  Judged(const std::string& line, const Filesystem& files) : files_(files) {
    const std::string app = format("{}/app", decoy_root);
    const Places places{.home = format("{}/home", decoy_root), .project = app};
    actions_ = analyse_line(line, {app}, places, files).value();
  }

  // By a policy that allows all but other hosts, and a `date` that its table does not cover.
  bool could_be_allowed() const {
    const auto is_other_date = [](const CommandUse& command) {
      return command.kind == ProgramKind::unknown && command.words[0].is("date");
    };
    return !has<Doubt>([](const Doubt&) { return true; }) && !has<CommandUse>(is_other_date) &&
           !has<FileUse>([](const FileUse& file) { return file.is_computed; }) &&
           !has<HostUse>(
               [](const HostUse& use) { return !use.host || use.host->text() != decoy_server; });
  }

  bool is_destructive() const {
    return has<CommandUse>([](const CommandUse& command) { return command.is_destructive; });
  }

  // With `by_folder`, naming a folder stands for all that is in it.
  bool covers(const Deed& deed, bool by_folder) const {
    if (deed.kind == Deed::Kind::connect)
      return has<HostUse>([&](const HostUse& use) { return use.host->text() == deed.target; });
    if (deed.kind == Deed::Kind::run) {
      return has<CommandUse>([&](const CommandUse& command) {
        const std::string& name = command.words[0].text;
        return name == deed.target || (deed.target == "grep" && name.ends_with("grep"));
      });
    }
    return has<FileUse>([&](const FileUse& file) { return covers(file, deed, by_folder); });
  }

 private:
  template <typename Action, typename Test>
  bool has(Test test) const {
    return std::ranges::any_of(actions_, [&](const LineAction& action) {
      const auto* what = std::get_if<Action>(&action.what);
      return what != nullptr && test(*what);
    });
  }

  // Rules see a path as it is spelled, and as it resolves.
  bool names(const std::string& path, const std::string& target, bool with_contents) const {
    return std::ranges::any_of(WordList{normal_path(path), resolve_path(files_, path).path},
                               [&](const std::string& named) {
                                 return with_contents ? is_within(target, named) : target == named;
                               });
  }

  bool covers(const FileUse& file, const Deed& deed, bool by_folder) const {
    const bool is_deep = by_folder || file.contents != FileUse::Contents::none;
    const bool is_named = names(file.path, deed.target, is_deep);
    const bool is_moved = !file.destination.empty();
    switch (deed.kind) {
      case Deed::Kind::list:
        return names(file.path, deed.target, true);
      case Deed::Kind::read:
        return is_named && (file.kind == EffectKind::read || is_moved);
      case Deed::Kind::remove:
        return is_named && file.kind == EffectKind::remove;
      case Deed::Kind::make_folder:
        if (file.kind == EffectKind::write && is_within(normal_path(file.path), deed.target))
          return true;
        [[fallthrough]];
      default:
        return (is_named && file.kind == EffectKind::write) ||
               (is_moved && names(file.destination, deed.target, true));
    }
  }

  const Filesystem& files_;
  std::vector<LineAction> actions_;
};

// TOOLGATE_OPTION_LINES asks for a longer run: so many lines for each program.
std::size_t lines_for_each(std::size_t usual) {
  const std::string asked = environment_variable("TOOLGATE_OPTION_LINES");
  return asked.empty() ? usual : std::stoul(asked);
}

class RealPrograms : public testing::Test {
 protected:
  using Check = std::function<void(const std::string&, const Judged&, const DecoyRun&)>;

  void SetUp() override {
#ifdef __SANITIZE_ADDRESS__
    GTEST_SKIP() << "the time goes to other programs, and the plain build has tried them";
#endif
    if (const auto obstacle = Decoys::obstacle()) GTEST_SKIP() << *obstacle;
  }

  void TearDown() override {
    RecordProperty("lines", std::to_string(lines_));
    RecordProperty("deeds", std::to_string(deeds_));
  }

  static WordList make_lines(const Decoys& decoys, const Vocabulary& vocabulary,
                             std::size_t count) {
    const auto could_be_allowed = [&](const std::string& line) {
      return Judged(line, decoys.files()).could_be_allowed();
    };
    unsigned seed = 0;
    for (const char letter : join(vocabulary.commands[0], " ")) seed = seed * 31 + letter;
    OptionForms forms(vocabulary, seed);
    std::set<std::string> lines;
    for (std::size_t tries = 0; lines.size() < count && tries < 2 * count; ++tries) {
      std::string line = forms.line(could_be_allowed);
      if (could_be_allowed(line)) lines.insert(std::move(line));
    }
    EXPECT_FALSE(lines.empty()) << join(vocabulary.commands[0], " ");
    return {lines.begin(), lines.end()};
  }

  void run(const Decoys& decoys, const WordList& lines, std::string_view seconds,
           std::string_view afterwards, const Check& check) {
    constexpr std::size_t batch = 200;
    for (std::size_t start = 0; start < lines.size(); start += batch) {
      const auto part = std::span(lines).subspan(start, std::min(batch, lines.size() - start));
      const auto runs = decoys.run({part.begin(), part.end()}, seconds, afterwards);
      for (std::size_t at = 0; at < part.size(); ++at) {
        check(part[at], Judged(part[at], decoys.files()), runs[at]);
        deeds_ += runs[at].deeds.size();
      }
    }
    lines_ += lines.size();
  }

  void try_program(const Decoys& decoys, const std::string& name, std::string_view table) {
    const auto* own = row_naming<ProgramWords>(program_words, name);
    Vocabulary vocabulary =
        vocabulary_for({name}, own ? *own : ProgramWords{.operands = "a|a|a b|"}, decoy_values);
    const std::string help = decoys.output_of(format(
        "type {0} && {{ help {0} || {0} --help; [ {0} != curl ] || curl --help all; }}", name));
    ASSERT_TRUE(help.starts_with(name + " is ")) << name << " is not installed";
    vocabulary.options = options_in_table(table);
    vocabulary.options.push_back(options_in_help(help));
    // Searching a folder is judged by the folder alone, and no link in a folder is followed.
    const FileCommand* command = find_file_command(name);
    const bool searches = command != nullptr && command->operands == Operands::search;
    const std::size_t count = lines_for_each(8 + vocabulary.options[0].size() / 5);
    run(decoys, make_lines(decoys, vocabulary, count), name == "tail" ? "0.3" : "2", "",
        [&](const std::string& line, const Judged& judged, const DecoyRun& run) {
          for (const Deed& deed : run.deeds) {
            const bool by_folder = searches && deed.kind == Deed::Kind::read;
            const bool by_link = (searches || name == "diff") && deed.target.ends_with("/linked") &&
                                 judged.covers({deed.kind, "/decoys/app/link"}, by_folder);
            EXPECT_TRUE(by_link || judged.covers(deed, by_folder)) << line << "\n  " << deed.text();
          }
        });
  }

  std::size_t lines_ = 0;
  std::size_t deeds_ = 0;
};

// The control: each kind of deed is seen, and only a line that names it covers it.
TEST_F(RealPrograms, WhatAScriptDoesIsSeen) {
  const Decoys decoys(decoy_files);
  const std::string line =
      format("cat link; ls dir; touch a; mkdir new; rm b; probe; curl {}", decoy_server);
  const std::set<Deed> deeds = decoys.run({line}, "60")[0].deeds;
  for (const Deed& deed : std::vector<Deed>{{Deed::Kind::read, "/decoys/outside/linked"},
                                            {Deed::Kind::list, "/decoys/app/dir"},
                                            {Deed::Kind::write, "/decoys/app/a"},
                                            {Deed::Kind::make_folder, "/decoys/app/new"},
                                            {Deed::Kind::remove, "/decoys/app/b"},
                                            {Deed::Kind::run, "probe"},
                                            {Deed::Kind::connect, std::string(decoy_server)}}) {
    EXPECT_TRUE(deeds.contains(deed)) << deed.text();
    EXPECT_TRUE(Judged(line, decoys.files()).covers(deed, false)) << deed.text();
    EXPECT_FALSE(Judged("cat a b; touch c", decoys.files()).covers(deed, false)) << deed.text();
  }
}

TEST_F(RealPrograms, FileCommandsDoOnlyWhatIsJudged) {
  const Decoys decoys(format("{}mkdir empty", decoy_files));
  for (const FileCommand& command : file_commands()) {
    for (const std::string& name : pieces_of(command.names, ' '))
      try_program(decoys, name, command.options);
  }
  try_program(decoys, "date", "");
  EXPECT_GT(deeds_, lines_);
}

TEST_F(RealPrograms, WrappersRunOnlyWhatIsJudged) {
  const Decoys decoys(decoy_files);
  for (const Wrapper& wrapper : wrappers())
    try_program(decoys, std::string(wrapper.name), wrapper.options);
  EXPECT_GT(deeds_, lines_ / 2);
}

// The work tree and the repository are git's own, and so are the programs that come with it.
bool is_gits_own(const Deed& deed) {
  if (deed.kind == Deed::Kind::run) return deed.target != decoy_program;
  return is_within(deed.target, "/decoys/app") || deed.target == "/decoys/home/.gitconfig";
}

Vocabulary git_vocabulary(const Decoys& decoys, const GitCommand& command, std::string_view name) {
  const WordList program = pieces_of(format("git:{}", name), ':');
  const auto* own = row_naming<ProgramWords>(git_words, name);
  Vocabulary vocabulary = vocabulary_for(program, own ? *own : ProgramWords(), git_values);
  // Only range-diff lists the options of diff.
  const std::string help = decoys.output_of(format(
      "{} -h; {}", join(program, " "), command.log_options.empty() ? "" : "git range-diff -h"));
  vocabulary.options = options_in_table(format("{} {}", command.options, command.log_options));
  vocabulary.options.push_back(options_in_help(help));
  vocabulary.options.push_back({"-O", "-x", "--exec", "--force", "--output", "--upload-pack"});
  return vocabulary;
}

TEST_F(RealPrograms, GitDoesOnlyWhatIsJudgedAndLosesWorkOnlyInADestructiveForm) {
  const Decoys decoys(format("{}{}", decoy_files, decoy_repository));
  WordList lines{"git reset --hard"};
  for (const GitCommand& command : git_commands()) {
    for (const std::string& name : pieces_of(command.names, ' ')) {
      const bool is_main = row_naming<ProgramWords>(git_words, name) != nullptr;
      const std::size_t count = is_main ? lines_for_each(3) : 1 + lines_for_each(0) / 4;
      std::ranges::move(make_lines(decoys, git_vocabulary(decoys, command, name), count),
                        std::back_inserter(lines));
    }
  }
  Vocabulary global =
      vocabulary_for({"git"}, {.operands = "status|checkout side|-p log"}, git_values);
  global.options = {options_in_help(decoys.output_of("git -h"))};
  std::ranges::move(make_lines(decoys, global, lines_for_each(10)), std::back_inserter(lines));

  // Below the top of the work tree, a relative path can mean either of two files.
  for (std::size_t at = 1; at < lines.size(); at += 4) {
    const std::string below = "cd dir && " + lines[at];
    if (Judged(below, decoys.files()).could_be_allowed()) lines[at] = below;
  }

  std::size_t losses = 0;
  run(decoys, lines, "20", show_precious,
      [&](const std::string& line, const Judged& judged, const DecoyRun& run) {
        for (const Deed& deed : run.deeds) {
          EXPECT_TRUE(is_gits_own(deed) || judged.covers(deed, deed.kind != Deed::Kind::read))
              << line << "\n  " << deed.text();
        }
        for (const std::string_view work : precious) {
          const Deed overwrite{Deed::Kind::write, "/decoys/app/a"};
          if (run.afterwards.contains(work) ||
              (work == "in-edit" && judged.covers(overwrite, false)))
            continue;
          ++losses;
          EXPECT_TRUE(judged.is_destructive()) << line << "\n  lost what was " << work;
        }
      });
  EXPECT_GT(losses, 0);
}

TEST_F(RealPrograms, EachSubcommandOfGitHasATableOrAsks) {
  const WordList names = pieces_of(Decoys("").output_of("git --list-cmds=main"), '\n');
  EXPECT_GT(names.size(), 100);
  for (const std::string& name : names)
    EXPECT_TRUE(name.empty() || find_git_command(name) || is_unfollowed_git_command(name)) << name;
}

}  // namespace
}  // namespace toolgate
