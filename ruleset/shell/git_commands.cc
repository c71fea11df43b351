#include "ruleset/shell/git_commands.h"

#include <algorithm>

#include "base/text.h"
#include "ruleset/shell/options.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view log_options =
    "# -abcDEFgimpPRrstuwWz -GILnSl= -BCMUX? -O=r --output=w --after= --all --all-match "
    "--ancestry-path? --author= --author-date-order --basic-regexp --before= --boundary "
    "--branches? --cherry --cherry-mark --cherry-pick --children --committer= --count --date= "
    "--date-order --decorate? --decorate-refs= --decorate-refs-exclude= --dense --exclude= "
    "--extended-regexp --first-parent --fixed-strings --follow --format? --full-diff "
    "--full-history --glob= --graph --grep= --grep-reflog= --invert-grep --left-only "
    "--left-right --mailmap --max-count= --max-parents? --merge --merges --min-parents? "
    "--no-walk? --not --notes? --objects --oneline --parents --perl-regexp --pretty? --reflog "
    "--regexp-ignore-case --relative-date --remotes? --reverse --right-only --root --show-pulls "
    "--show-signature --simplify-by-decoration --simplify-merges --since= --skip= --source "
    "--sparse --stdin --tags? --topo-order --until= --use-mailmap --walk-reflogs --abbrev? "
    "--abbrev-commit --anchored= --binary --break-rewrites? --cc --check --color? --color-moved? "
    "--color-moved-ws= --color-words? --compact-summary --default-prefix --diff-algorithm= "
    "--diff-filter= --diff-merges= --dirstat? --dst-prefix= --encoding= --exit-code "
    "--expand-tabs? --ext-diff --find-copies? --find-copies-harder --find-object= "
    "--find-renames? --full-index --function-context --histogram --ignore-all-space "
    "--ignore-blank-lines --ignore-cr-at-eol --ignore-matching-lines= --ignore-space-at-eol "
    "--ignore-space-change --ignore-submodules? --indent-heuristic --inter-hunk-context= "
    "--irreversible-delete --line-prefix= --minimal --name-only --name-status --no-commit-id "
    "--no-prefix --no-renames --numstat --output-indicator-context= --output-indicator-new= "
    "--output-indicator-old= --patch --patch-with-stat --patience --pickaxe-all --pickaxe-regex "
    "--quiet --raw --relative? --remerge-diff --shortstat --src-prefix= --stat? --stat-count= "
    "--stat-name-width= --stat-width= --submodule? --summary --text --textconv --unified? "
    "--word-diff? --word-diff-regex= --ws-error-highlight=";

// An option that runs a program, or chooses one for later, is left out and so unknown.
constexpr GitCommand known_git_commands[] = {
    {"log show whatchanged rev-list diff-files diff-index diff-tree", GitOperands::paths,
     "-q --cached --merge-base", log_options},
    {"diff", GitOperands::compared,
     "--base --cached --merge-base --no-index:R --ours --staged --theirs", log_options},
    {"reflog reflog:show stash:list range-diff", GitOperands::words, "", log_options},
    {"stash:show", GitOperands::words, "--include-untracked --only-untracked", log_options},
    {"shortlog", GitOperands::paths, "-cens --committer --email --group= --numbered --summary",
     log_options},
    {"format-patch", GitOperands::words,
     "-kNnq -v= -o=w --base= --cc= --cover-letter --in-reply-to= --keep-subject --numbered "
     "--output-directory=w --reroll-count= --rfc --signature= --signature-file=r --signoff "
     "--start-number= --stdout --subject-prefix= --to= --zero-commit",
     log_options},
    {"blame annotate", GitOperands::paths,
     "-bceflnpstw -L= -CM? -S=r --abbrev? --color-by-age --color-lines --contents=r --date? "
     "--first-parent --ignore-rev= --ignore-revs-file=r --incremental --line-porcelain "
     "--porcelain --reverse --root --show-email --show-name --show-number --since?"},
    {"status", GitOperands::paths,
     "-bsvz -Mu? --ahead-behind --branch --column? --find-renames? --ignore-submodules? "
     "--ignored? --long --null --porcelain? --renames --short --show-stash --untracked-files? "
     "--verbose"},
    {"grep", GitOperands::searched,
     "# -acEFGhHiIlLnopPqrvwWz -ABCm= -e=s -f=r --after-context= --all-match --and --basic-regexp "
     "--before-context= --break --cached --color? --column --context= --count --exclude-standard "
     "--extended-regexp --files-with-matches --files-without-match --fixed-strings --full-name "
     "--function-context --heading --ignore-case --invert-match --line-number --max-count= "
     "--max-depth= --name-only --no-index --not --null --only-matching --or --perl-regexp "
     "--quiet --recurse-submodules --recursive --show-function --text --threads= --untracked "
     "--word-regexp"},
    {"ls-files", GitOperands::paths,
     "-cdfikmostuvz -x= -X=r --abbrev? --cached --deduplicate --deleted --directory "
     "--empty-directory --eol --error-unmatch --exclude= --exclude-from=r --exclude-standard "
     "--format= --full-name --ignored --modified --others --recurse-submodules --stage "
     "--unmerged --with-tree="},
    {"ls-tree", GitOperands::paths,
     "-dlrtz --abbrev? --format= --full-name --full-tree --long --name-only --name-status "
     "--object-only"},
    {"check-attr check-ignore", GitOperands::paths,
     "-anqvz --all --cached --no-index --non-matching --quiet --stdin --verbose"},
    {"cat-file", GitOperands::words,
     "-epstz --batch? --batch-all-objects --batch-check? --buffer --textconv --unordered"},
    {"rev-parse", GitOperands::paths,
     "-q --abbrev-ref? --absolute-git-dir --all --branches? --git-common-dir --git-dir "
     "--git-path= --is-bare-repository --is-inside-git-dir --is-inside-work-tree "
     "--is-shallow-repository --path-format? --quiet --remotes? --short? --show-cdup "
     "--show-object-format? --show-prefix --show-superproject-working-tree --show-toplevel "
     "--symbolic --symbolic-full-name --tags? --verify"},
    {"describe name-rev", GitOperands::words,
     "--abbrev? --all --always --broken? --candidates= --contains --dirty? --exact-match "
     "--exclude= --first-parent --long --match= --name-only --refs= --tags"},
    {"merge-base", GitOperands::words,
     "-a --all --fork-point --independent --is-ancestor --octopus"},
    {"merge-tree", GitOperands::words, "-z --merge-base= --messages --name-only --write-tree"},
    {"for-each-ref", GitOperands::words,
     "--count= --color? --contains= --format= --ignore-case --merged= --no-contains= "
     "--no-merged= --points-at= --sort="},
    {"show-ref show-branch", GitOperands::words,
     "-adqrs --abbrev? --all --branches --current --dereference --exists --hash? --head --heads "
     "--list --more? --quiet --remotes --tags --verify"},
    {"cherry count-objects verify-commit verify-tag", GitOperands::words,
     "-Hv --abbrev? --human-readable --raw --verbose"},
    {"check-ref-format patch-id var version write-tree", GitOperands::words,
     "--allow-onelevel --branch --build-options --normalize --stable"},
    {"help", GitOperands::words, "-ag --all --guides"},
    {"fsck", GitOperands::words,
     "--connectivity-only --dangling --full --lost-found --progress --reflogs --strict "
     "--unreachable"},
    {"hash-object", GitOperands::read, "-w -t= --no-filters --stdin"},
    {"archive", GitOperands::paths,
     "# -lv -o=w --add-file=r --format= --list --output=w --prefix= --verbose "
     "--worktree-attributes"},
    {"add stage", GitOperands::paths,
     "-AefinNpuv --all --chmod= --dry-run --edit --force --ignore-errors --ignore-removal "
     "--intent-to-add --interactive --patch --refresh --renormalize --sparse --update --verbose "
     "--pathspec-from-file=r --pathspec-file-nul"},
    {"rm", GitOperands::removed,
     "-fnqr --cached:q --dry-run --force --ignore-unmatch --quiet --sparse"},
    {"mv", GitOperands::moved, "-fknv --dry-run --force --sparse --verbose"},
    {"clean", GitOperands::paths,
     "-dfinqxX -e= --dry-run --exclude= --force --interactive --quiet"},
    {"commit", GitOperands::paths,
     "-aeinopqsvz -cCm= -Su? -Ft=r --all --allow-empty --allow-empty-message --amend --author= "
     "--branch --cleanup= --date= --dry-run --edit --file=r --fixup= --gpg-sign? --include "
     "--message= --only --patch --porcelain --post-rewrite --quiet --reedit-message= "
     "--reset-author --reuse-message= --short --signoff --squash= --status --template=r "
     "--trailer= --untracked-files? --verbose --verify --pathspec-from-file=r "
     "--pathspec-file-nul"},
    {"commit-tree", GitOperands::words, "-mp= -S? -F=r"},
    {"checkout switch", GitOperands::paths,
     "-23dflmpq -bBcC= -t? --conflict= --create= --detach --discard-changes --force "
     "--force-create= --guess --ignore-other-worktrees --merge --orphan= --ours --overlay "
     "--patch --progress --quiet --recurse-submodules? --theirs --track? --pathspec-from-file=r "
     "--pathspec-file-nul"},
    {"restore", GitOperands::paths,
     "-23mpqSW -s= --conflict= --ignore-unmerged --merge --ours --overlay --patch --quiet "
     "--recurse-submodules? --source= --staged --theirs --worktree --pathspec-from-file=r "
     "--pathspec-file-nul"},
    {"reset", GitOperands::paths,
     "-Npq --hard --intent-to-add --keep --merge --mixed --patch --quiet --recurse-submodules? "
     "--refresh --soft --pathspec-from-file=r --pathspec-file-nul"},
    {"stash stash:push stash:save", GitOperands::paths,
     "-akpqSu -m= --all --include-untracked --keep-index --message= --patch --quiet --staged "
     "--pathspec-from-file=r --pathspec-file-nul"},
    {"stash:apply stash:pop stash:drop stash:clear stash:branch stash:create", GitOperands::words,
     "-q --index --quiet"},
    {"branch", GitOperands::words,
     "-acCdDfilmMqrv -u= -t? --abbrev? --all --column? --copy --delete --force --list --move "
     "--quiet --remotes --set-upstream-to= --show-current --track? --unset-upstream --verbose "
     "--color? --contains= --format= --ignore-case --merged= --no-contains= --no-merged= "
     "--points-at= --sort="},
    {"tag", GitOperands::words,
     "-adefilsv -mu= -n? -F=r --annotate --cleanup= --column? --delete --edit --file=r --force "
     "--list --local-user= --message= --sign --verify --color? --contains= --format= "
     "--ignore-case --merged= --no-contains= --no-merged= --points-at= --sort="},
    {"merge", GitOperands::words,
     "-enqv -msX= -S? -F=r --abort --continue --file=r --message= --progress --quiet --quit "
     "--verbose --allow-unrelated-histories --autostash --cleanup= --commit --edit --ff "
     "--ff-only --gpg-sign? --log? --signoff --squash --stat --strategy= --strategy-option= "
     "--verify --verify-signatures"},
    {"rebase", GitOperands::words,
     "-fimnqv -sX= -rS? --abort --apply --autosquash --autostash --committer-date-is-author-date "
     "--continue --edit-todo --empty= --force-rebase --fork-point --gpg-sign? --ignore-date "
     "--ignore-whitespace --interactive --keep-base --keep-empty --merge --no-ff --onto= --quiet "
     "--quit --reapply-cherry-picks --rebase-merges? --reset-author-date --root "
     "--show-current-patch --signoff --skip --stat --strategy= --strategy-option= --update-refs "
     "--verbose --verify --whitespace="},
    {"cherry-pick revert", GitOperands::words,
     "-ensx -mX= -S? --abort --allow-empty --allow-empty-message --continue --edit --ff "
     "--gpg-sign? --keep-redundant-commits --mainline= --no-commit --quit --signoff --skip "
     "--strategy= --strategy-option="},
    {"apply", GitOperands::read,
     "-3NqRvz -Cp= --3way --allow-empty --apply --cached --check --directory= --exclude= "
     "--ignore-space-change --ignore-whitespace --include= --index --numstat --quiet --recount "
     "--reject --reverse --stat --summary --unidiff-zero --verbose --whitespace="},
    {"am", GitOperands::read,
     "-3kqs -p= --3way --abort --committer-date-is-author-date --continue --ignore-whitespace "
     "--keep --keep-cr --quiet --quit --reject --show-current-patch? --signoff --skip "
     "--whitespace="},
    {"fetch", GitOperands::fetched,
     "-46afknpPqtv -j= --atomic --filter= --jobs= --multiple --prune-tags --refetch "
     "--write-fetch-head --all --append --deepen= --depth= --dry-run --force --keep --progress "
     "--prune --quiet --recurse-submodules? --set-upstream --shallow-exclude= --shallow-since= "
     "--tags --unshallow --verbose"},
    {"pull", GitOperands::fetched,
     "-46afknpqtv -sX= -rS? --rebase? --all --append --deepen= --depth= --dry-run --force --keep "
     "--progress --prune --quiet --recurse-submodules? --set-upstream --shallow-exclude= "
     "--shallow-since= --tags --unshallow --verbose --allow-unrelated-histories --autostash "
     "--cleanup= --commit --edit --ff --ff-only --gpg-sign? --log? --signoff --squash --stat "
     "--strategy= --strategy-option= --verify --verify-signatures"},
    {"ls-remote", GitOperands::fetched,
     "-hqt --branches --exit-code --get-url --heads --quiet --refs --sort= --symref --tags"},
    {"push", GitOperands::pushed,
     "-46dfnquv -o= --all --atomic --branches --delete --dry-run --follow-tags --force "
     "--force-if-includes --force-with-lease? --mirror --porcelain --progress --prune "
     "--push-option= --quiet --recurse-submodules= --set-upstream --signed? --tags --thin "
     "--verbose --verify"},
    {"clone", GitOperands::cloned,
     "-46lnqsv -bjo= --bare --branch= --checkout --depth= --filter= --hardlinks --jobs= --local "
     "--mirror --origin= --progress --quiet --recurse-submodules? --recursive? --shallow-since= "
     "--shallow-submodules --shared --single-branch --sparse --tags --verbose"},
    {"init", GitOperands::new_folder, "-q -b= --bare --initial-branch= --object-format= --quiet"},
    {"config", GitOperands::setting,
     "-lz -t= -f=r --add --bool --default= --file=r --get --get-all --get-regexp --global:T "
     "--includes --int --list --local --name-only --null --path --replace-all --show-origin "
     "--show-scope --system:T --type= --unset:i --unset-all:i --worktree"},
    {"remote submodule worktree notes bisect sparse-checkout", GitOperands::action,
     "-qv --cached --quiet --ref= --verbose"},
    {"remote:add remote:get-url remote:remove remote:rename remote:rm remote:set-branches "
     "remote:set-url",
     GitOperands::words, "-f -mt= --add --all --delete --fetch --push --tags"},
    {"remote:prune remote:set-head remote:show remote:update", GitOperands::fetched,
     "-adnpv --auto --delete --dry-run --prune"},
    {"submodule:add submodule:deinit submodule:init submodule:set-branch submodule:set-url "
     "submodule:status submodule:summary submodule:sync submodule:update",
     GitOperands::words,
     "-fNq -b= --all --branch= --cached --checkout --depth= --force --init --jobs= --merge "
     "--name= --no-fetch --progress --quiet --rebase --recursive --remote"},
    {"worktree:add", GitOperands::new_folder,
     "-dfq -bB= --checkout --detach --force --guess-remote --lock --orphan --quiet --track"},
    {"worktree:list worktree:lock worktree:prune worktree:remove worktree:unlock",
     GitOperands::words, "-fnvz --dry-run --expire= --force --porcelain --reason= --verbose"},
    {"notes:add notes:append notes:copy notes:list notes:remove notes:show", GitOperands::words,
     "-f -cCm= -F=r --file=r --force --message="},
    {"bisect:bad bisect:good bisect:log bisect:new bisect:old bisect:reset bisect:skip "
     "bisect:start bisect:terms",
     GitOperands::words, "--first-parent --no-checkout"},
    {"sparse-checkout:add sparse-checkout:disable sparse-checkout:init sparse-checkout:list "
     "sparse-checkout:reapply sparse-checkout:set",
     GitOperands::words, "--cone --sparse-index"},
    {"symbolic-ref update-ref", GitOperands::words, "-dq -m= --delete --no-deref --quiet --short"},
    {"update-index", GitOperands::paths,
     "-q --add --assume-unchanged --chmod= --really-refresh --refresh --remove --skip-worktree"},
    {"gc prune reflog:delete reflog:expire", GitOperands::words,
     "-nqv --aggressive --all --auto --dry-run --expire? --expire-unreachable? --prune? --quiet "
     "--verbose"},
};

constexpr std::string_view unfollowed_git_commands =
    "backfill bugreport bundle check-mailmap checkout-index citool column commit-graph "
    "credential* cvs* daemon diagnose diff-pairs difftool fast-* fetch-pack filter-branch "
    "fmt-merge-msg for-each-repo fsck-objects get-tar-commit-id gui hook http-* imap-send "
    "index-pack init-db instaweb interpret-trailers mailinfo mailsplit maintenance merge-* "
    "mergetool mktag mktree multi-pack-index p4 pack-* pickaxe prune-packed quiltimport "
    "read-tree receive-pack refs remote-* repack replace replay request-pull rerere send-* shell "
    "show-index stripspace subtree svn unpack-* update-server-info upload-* verify-pack ?*--*";

// In lower case, as keys are compared.
constexpr std::string_view harmless_git_keys =
    "advice.* author.* branch.*.description branch.*.rebase branch.autosetupmerge "
    "branch.autosetuprebase branch.sort color.* column.* commit.cleanup commit.gpgsign "
    "commit.verbose committer.* core.abbrev core.autocrlf core.commentchar core.eol core.filemode "
    "core.ignorecase core.longpaths core.quotepath core.safecrlf core.whitespace diff.algorithm "
    "diff.colormoved diff.context diff.mnemonicprefix diff.noprefix diff.renamelimit diff.renames "
    "fetch.prune gc.auto grep.* i18n.* init.defaultbranch log.* merge.conflictstyle merge.ff "
    "merge.renamelimit pull.ff pull.rebase push.autosetupremote push.default rebase.autosquash "
    "rebase.autostash rebase.updaterefs rerere.* status.* tag.gpgsign tag.sort user.email "
    "user.name";
// These name a program, unless the value is one that does nothing.
constexpr std::string_view git_program_keys =
    "core.editor core.fsmonitor core.pager pager.* sequence.editor";
constexpr std::string_view idle_programs = ": cat false true";

bool fits_listed_glob(std::string_view globs, std::string_view word) {
  return std::ranges::any_of(split(globs, ' '),
                             [&](std::string_view glob) { return glob_matches(glob, word); });
}

}  // namespace

std::span<const GitCommand> git_commands() {
  return known_git_commands;
}

const GitCommand* find_git_command(std::string_view name) {
  return row_naming(git_commands(), name);
}

bool is_unfollowed_git_command(std::string_view name) {
  return find_git_command(name) == nullptr && fits_listed_glob(unfollowed_git_commands, name);
}

bool is_inert_git_command(std::string_view name) {
  return is_listed_in(
      "add cat-file check-ignore describe for-each-ref ls-tree merge-base name-rev rev-parse "
      "show-ref stage status",
      name);
}

bool is_harmless_git_setting(const ShellArgument& setting) {
  const std::size_t equals = setting.lead().find('=');
  if (equals == std::string_view::npos && setting.is_computed()) return false;
  const std::string key = ascii_lower(setting.lead().substr(0, equals));
  if (fits_listed_glob(harmless_git_keys, key)) return true;
  const std::string value = equals == std::string_view::npos ? "" : setting.text.substr(equals + 1);
  return fits_listed_glob(git_program_keys, key) && !setting.is_computed() &&
         (value.empty() || is_listed_in(idle_programs, value));
}

}  // namespace toolgate::inline ruleset
