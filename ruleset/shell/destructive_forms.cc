#include "ruleset/shell/destructive_forms.h"

#include <algorithm>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/file_commands.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

struct DestructiveForm {
  std::string_view programs;
  std::string_view subcommands;  // `stash:drop` is two words. Empty for a program that has none.
  // Any one makes the form: `-ab` is either letter, FILE a word that names a file, and all else a
  // glob for a word. With none, the subcommand is enough.
  std::string_view marks;
  std::string_view sparing;  // If there are any, it is also destructive unless one comes first.
};

constexpr DestructiveForm destructive_forms[] = {
    {"git", "push", "-df --delete --force* --mirror --prune +* :*"},
    {"git", "fetch pull", "-fpP --force --prune* +*"},
    {"git", "checkout", "-Bfp --force --patch --pathspec-from-file -- FILE"},
    {"git", "switch", "-Cf --discard-changes --force*"},
    {"git", "restore", "-W --no-staged --worktree", "-S --staged"},
    {"git", "reset", "--hard --merge"},
    {"git", "clean", "--no-dry-run", "-n -nd -dn -ndx -nxd -ndX -nfd -fdn -fdxn --dry-run"},
    {"git", "branch", "-CdDfM --delete --force"},
    {"git", "tag", "-df --delete --force"},
    {"git", "mv rm notes:add notes:copy submodule:update worktree:add", "-Bf --force"},
    {"git", "am cherry-pick merge rebase revert", "--abort --skip"},
    {"git", "apply", "-R --reverse"},
    {"git", "gc", "--prune"},
    {"git", "symbolic-ref", "-d --delete"},
    {"git",
     "notes:remove prune reflog:delete reflog:drop reflog:expire remote:prune remote:remove "
     "remote:rm stash:clear stash:drop submodule:deinit update-ref worktree:remove"},
    {"hg", "checkout co up update", "-C --clean"},
    {"hg jj svn", "abandon restore revert strip"},
    {"gh", "pr:close pr:merge", "-d --delete-branch"},
    {"gh", "pr:checkout repo:sync", "-f --force"},
    {"docker podman", "compose:down compose:up", "-vV --renew-anon-volumes --rmi --volumes"},
    {"docker-compose podman-compose", "down up", "-vV --renew-anon-volumes --rmi --volumes"},
    {"docker podman", "builder buildx container image network system volume", "prune remove rm"},
    {"kubectl", "apply replace", "--force --prune"},
    {"helm kubectl", "drain uninstall"},
    {"terraform tofu", "apply state workspace", "-destroy -replace* delete push rm"},
    {"aws", "s3:sync", "--delete"},
    {"aws rclone", "s3:rb move sync"},
    {"prisma", "db migrate", "--accept-data-loss --force-reset reset"},
    {"rsync tar", "", "--del* --remove-*"},
    {"crontab", "", "-r FILE"},
    {"ln", "", "-f --force"},
    {"dd dropdb shred wipefs"},
};

// For any other command: as in `--force-reset`, `delete-bucket`, `db:drop` and `-X DELETE`.
constexpr std::string_view destructive_verbs =
    "delete destroy drop erase flush flushall flushdb force fresh hard overwrite prune purge "
    "remove reset rm rmi terminate truncate unpublish wipe";

constexpr std::string_view test_runners = "ctest jest mocha phpunit pytest rspec vitest";

bool has_destructive_verb(const ShellArgument& word) {
  if (word.lead().contains(' ')) return false;
  const std::string text = ascii_lower(replace_all(word.lead(), "=", ":"));
  return word.text.ends_with("XDELETE") ||
         std::ranges::any_of(split(text, ':'), [](std::string_view part) {
           part.remove_prefix(std::min(part.find_first_not_of('-'), part.size()));
           return is_listed_in(destructive_verbs, part.substr(0, part.find('-')));
         });
}

// How many of `words` agree with the start of `subcommand`, and how many it has.
std::pair<std::size_t, std::size_t> agreement(std::string_view subcommand, ShellArguments words) {
  if (subcommand.empty()) return {0, 0};
  const std::vector<std::string_view> names = split(subcommand, ':');
  std::size_t same = 0;
  while (same < names.size() && same < words.size() && words[same].is(names[same])) ++same;
  return {same, names.size()};
}

// Only git's leading options are all known, so another's subcommand may stand anywhere after one.
ShellArguments past_options(std::string_view subcommand, ShellArguments words) {
  if (subcommand.empty() || words.empty() || !words[0].may_be_option()) return words;
  return {std::ranges::find(words, split(subcommand, ':').front(), &ShellArgument::text),
          words.end()};
}

// As `-b` does, alone or last in its group.
bool awaits_branch(const ShellArgument& word) {
  return word.text.find_first_not_of('-') == 1 && word.text.find('b') + 1 == word.text.size();
}

class FormMatcher {
 public:
  FormMatcher(std::string_view program, const Filesystem& files, const std::string& folder)
      : groups_(groups_short_options(program)), files_(files), folder_(folder) {}

  // `rest` follows the subcommand.
  bool matches(const DestructiveForm& form, ShellArguments rest) const {
    if (form.marks.empty()) return true;
    if (!form.sparing.empty() && (rest.empty() || !is_listed_in(form.sparing, rest[0].text)))
      return true;
    const std::vector<std::string_view> marks = split(form.marks, ' ');
    for (std::size_t at = 0; at < rest.size(); ++at) {
      const ShellArgument& word = rest[at];
      if (word.is_computed() && word.may_be_option() && !word.lead().contains('=')) return true;
      const bool is_new_branch = at > 0 && awaits_branch(rest[at - 1]);
      if (std::ranges::any_of(marks, [&](std::string_view mark) {
            return mark == "FILE" ? !is_new_branch && may_name_file(word) : is_marked(word, mark);
          }))
        return true;
    }
    return false;
  }

 private:
  bool is_marked(const ShellArgument& word, std::string_view mark) const {
    if (!mark.starts_with('-')) return glob_matches(mark, word.text);
    std::string_view name = word.lead().substr(0, word.lead().find('='));
    if (!groups_ && name.starts_with("--")) name.remove_prefix(1);  // It takes one dash or two.
    if (mark.starts_with("--") || !groups_) {
      const bool abbreviates = name.size() > 2 && mark.starts_with(name);
      return abbreviates || glob_matches(mark, name);
    }
    return name.starts_with('-') && !name.starts_with("--") &&
           name.substr(0, name.find(' ')).find_first_of(mark.substr(1)) != std::string_view::npos;
  }

  // git reads wildcards and a leading `:` itself.
  bool may_name_file(const ShellArgument& word) const {
    if (word.is_computed() || folder_.empty() || word.text.size() > max_operand_bytes ||
        word.text.find_first_of("*?[:\\") != std::string::npos)
      return true;
    const ResolvedPath found = resolve_path(files_, normal_path(join_path(folder_, word.text)));
    return found.kind != FileKind::missing || !found.link.empty();
  }

  bool groups_;
  const Filesystem& files_;
  const std::string& folder_;
};

// Calls `test` with each form of the program and each of its subcommands.
template <typename Test>
bool any_form_of(std::string_view program, Test test) {
  return std::ranges::any_of(destructive_forms, [&](const DestructiveForm& form) {
    return is_listed_in(form.programs, program) &&
           std::ranges::any_of(split(form.subcommands, ' '),
                               [&](std::string_view subcommand) { return test(form, subcommand); });
  });
}

}  // namespace

bool is_destructive(ShellArguments words, const Filesystem& files, const std::string& folder) {
  if (words.empty()) return false;
  const std::string_view program = base_name(words[0].text);
  const std::vector<ShellArgument> rest = read_global_options(words).operands;
  const FormMatcher matcher(program, files, folder);
  if (any_form_of(program, [&](const DestructiveForm& form, std::string_view subcommand) {
        const ShellArguments from = program == "git" ? rest : past_options(subcommand, rest);
        const auto [same, length] = agreement(subcommand, from);
        return same == length && matcher.matches(form, from.subspan(length));
      }))
    return true;
  // The forms of git's own subcommands are all listed, and a branch may be called `remove-x`.
  if (program == "git" && !rest.empty() && find_git_command(rest[0].text) != nullptr) return false;
  // And a test `reset-password`.
  if (is_listed_in(test_runners, program) || (!rest.empty() && rest[0].is("test"))) return false;
  return std::ranges::any_of(rest, has_destructive_verb);
}

bool has_destructive_forms(ShellArguments start) {
  return !start.empty() &&
         any_form_of(base_name(start[0].text), [&](const auto&, std::string_view subcommand) {
           const auto [same, length] = agreement(subcommand, start.subspan(1));
           return same == std::min(length, start.size() - 1);
         });
}

}  // namespace toolgate::inline ruleset
