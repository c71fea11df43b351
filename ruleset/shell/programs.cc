#include "ruleset/shell/programs.h"

#include <algorithm>

#include "base/os/files.h"
#include "base/text.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

constexpr Wrapper known_wrappers[] = {
    {"builtin", ""},
    {"command", "-p -vV:q"},
    {"env", "-i0 -u= -C=c --ignore-environment --null --unset= --chdir=c"},
    {"exec", ""},
    {"nice", "# -n= --adjustment="},
    {"nohup", ""},
    {"time", "-pqv -f= -o=w --portability --verbose --format= --output=w"},
    {"timeout", "-v -ks= --foreground --preserve-status --verbose --kill-after= --signal=", 1},
    {"xargs",
     "-0rtx -dnsELP= -I=p -i?p -a=r --null --no-run-if-empty --verbose --delimiter= --max-args= "
     "--max-procs= --replace?p --arg-file=r",
     0, true},
};

struct GlobalOptions {
  std::string_view names;
  std::string_view options;
};

constexpr GlobalOptions known_global_options[] = {
    {"git",
     "-C=c -P:h --no-pager:h --no-optional-locks:h --literal-pathspecs:h --no-replace-objects:h "
     "-p --paginate --namespace= -c=S --bare:! --config-env=! --git-dir=! --work-tree=! "
     "--exec-path?!"},
    {"make ninja", "-C=c"},
    {"cargo", "-qv:h --quiet:h --verbose:h --locked:h --offline:h --frozen:h --color=h --config="},
    {"npm", "-s:h --silent:h -g --global --prefix= -w= --workspace= --loglevel=h --registry="},
    {"pnpm", "-s:h --silent:h -C=c --dir=c -rw --recursive -F= --filter="},
    {"yarn", "-s:h --silent:h --cwd=c"},
    {"docker podman", "-D --debug -cHl= --context= --host= --config= --log-level="},
    {"kubectl helm", "-ns= --namespace= --context= --kube-context= --kubeconfig= --server="},
    {"aws", "--debug --no-cli-pager:h --profile= --region= --output= --endpoint-url="},
    {"toolgate", "--json --policy= --project= --agent="},
};

// An option that runs a program, or takes names of files from a file, is left out and so unknown.
constexpr FileCommand known_file_commands[] = {
    {"basename dirname tr", Operands::text},
    {"cat", Operands::read, "-AbeEnstTuv --number --show-all --show-ends --squeeze-blank"},
    {"head tail", Operands::read,
     "#bcflqv -fFqvz -cns= --bytes= --lines= --quiet --verbose --follow? --retry --pid="},
    {"wc", Operands::read, "-clLmw --bytes --chars --lines --words --max-line-length"},
    {"nl", Operands::read, "-p -bdfhilnsvw="},
    {"tac rev", Operands::read},
    {"cut", Operands::read,
     "-nsz -bcdf= --bytes= --characters= --delimiter= --fields= --complement --only-delimited "
     "--output-delimiter="},
    {"paste", Operands::read, "-sz -d= --serial --delimiters="},
    {"column", Operands::read, "-tx -cos="},
    {"fold", Operands::read, "-bs -w="},
    {"comm", Operands::read, "-123z"},
    {"cmp", Operands::read, "-bls -in= --silent --quiet"},
    {"diff", Operands::compare,
     "-0123456789abBcdEiNpqrstTuwyZ -CIUWx= -X=r --brief --recursive --new-file --unified? "
     "--context? --color? --side-by-side --suppress-common-lines --exclude= --label= --width= "
     "--ignore-all-space --ignore-blank-lines --ignore-case --ignore-space-change --text "
     "--strip-trailing-cr --report-identical-files"},
    {"sort", Operands::read,
     "-bcCdfghiMmnrRsuVz -kSt= -o=w --key= --field-separator= --numeric-sort --reverse --unique "
     "--human-numeric-sort --version-sort --ignore-case --stable --check --output=w"},
    {"uniq", Operands::read_then_write, "-cdDiuz -fsw= --count --repeated --unique --ignore-case"},
    {"xxd", Operands::read_then_write,
     "-a -b -e -i -p -ps -r -u -c= -g= -l= -s=", OptionSyntax::words},
    {"od", Operands::read, "-abcdovx -AjNt= -w?"},
    {"hexdump", Operands::read, "-bcCdovx -ns="},
    {"strings", Operands::read, "-a -nt="},
    {"base64", Operands::read, "-di -w= --decode --wrap="},
    {"cksum md5sum sha1sum sha256sum sha512sum", Operands::read, "-btz --tag"},
    {"file", Operands::read, "-bhikL --brief --mime --mime-type --mime-encoding"},
    {"stat", Operands::read, "-fLt -c= --format= --printf= --dereference"},
    {"readlink realpath", Operands::read, "-efmnqsz --canonicalize --relative-to="},
    {"ls", Operands::read_or_folder,
     "-1aAbBcCdfFgGhHiklLmnNopqQrRsStuUvxX -ITw= --all --almost-all --color? --classify? "
     "--directory --full-time --group-directories-first --human-readable --ignore= --hide= "
     "--recursive --reverse --sort= --time= --time-style= --format= --block-size="},
    {"tree", Operands::read_or_folder,
     "-aCdDfFghinprstu -ILP= --dirsfirst --gitignore --noreport --prune --du --charset= "
     "--filelimit=",
     OptionSyntax::apart},
    {"du", Operands::read_or_folder,
     "-abchkmsSx -Bdt= --all --apparent-size --human-readable --summarize --total --max-depth= "
     "--exclude="},
    {"grep egrep fgrep", Operands::search,
     "-0123456789abcEFGhHiIlLnoPqsTUvwxzZ -rR:R -ABCDm= -e=s -f=f --recursive:R "
     "--dereference-recursive:R --regexp=s --file=f --include=g --exclude= --exclude-dir= "
     "--exclude-from=r --color? --colour? --after-context= --before-context= --context= "
     "--max-count= --binary-files= --count --extended-regexp --fixed-strings --perl-regexp "
     "--files-with-matches --files-without-match --ignore-case --invert-match --line-buffered "
     "--line-number --line-regexp --no-filename --with-filename --no-messages --null --null-data "
     "--only-matching --quiet --silent --text --word-regexp --no-group-separator"},
    {"rg", Operands::search,
     "-.0abcFHiIlLnNopPqsSuUvwx -ABCdEjmMrtT= -g=g -e=s -f=f --regexp=s --file=f --files:s "
     "--type-list:s --glob=g --iglob=g --type= --type-not= --type-add= --ignore-file=r --color= "
     "--colors= --after-context= --before-context= --context= --max-count= --max-columns= "
     "--max-depth= --max-filesize= --replace= --sort= --sortr= --threads= --case-sensitive "
     "--column --count --count-matches --files-with-matches --files-without-match "
     "--fixed-strings --follow --heading --hidden --ignore-case --invert-match --json "
     "--line-buffered --line-number --line-regexp --max-columns-preview --multiline "
     "--multiline-dotall --no-config --no-filename --no-heading --no-ignore --no-ignore-vcs "
     "--no-line-number --no-messages --null --only-matching --passthru --pcre2 --pretty --quiet "
     "--smart-case --stats --text --trim --unrestricted --vimgrep --with-filename --word-regexp"},
    {"sed", Operands::script,
     "-Enrsuz -e=s -i?i --expression=s --in-place?i --quiet --silent --regexp-extended "
     "--null-data --separate"},
    {"awk gawk mawk", Operands::script, "-Fv=", OptionSyntax::posix},
    {"jq", Operands::script,
     "-acCejMnrRsS --arg=2 --argjson=2 --indent= --compact-output --exit-status --join-output "
     "--null-input --raw-input --raw-output --slurp --sort-keys --tab"},
    {"find", Operands::find},
    {"tee", Operands::write, "-aip --append"},
    {"touch", Operands::write, "-achm -dt= -r=r --no-create --date="},
    {"mkdir", Operands::write, "-pv -m= --parents --verbose --mode="},
    {"truncate", Operands::write, "-c -s= --size="},
    {"chmod", Operands::mode_then_write, "-cfv -rwx:s -R:R --recursive:R"},
    {"rm unlink", Operands::remove, "-dfiIrRv --dir --force --recursive --verbose"},
    {"rmdir", Operands::remove, "-v --ignore-fail-on-non-empty"},
    {"cp", Operands::copy,
     "-adfinpPrRuv -t=t -T:T --archive --force --recursive --no-clobber --no-dereference "
     "--preserve? --update? --verbose --target-directory=t --no-target-directory:T"},
    {"mv", Operands::move,
     "-finuv -t=t -T:T --force --no-clobber --verbose --target-directory=t "
     "--no-target-directory:T"},
    {"curl", Operands::download,
     "-#046fgGiIklLNqsSv -AemrCuX= -dH=d -F=F -w=W -b=b -T=U -cD=w -o=o -O:O --url=u --output=o "
     "--remote-name:O --upload-file=U --dump-header=w --cookie=b --cookie-jar=w --cacert=r "
     "--data=d --data-binary=d --data-urlencode=e --data-raw= --json=d --form=F --header=d "
     "--write-out=W --request= --user= --user-agent= --referer= --range= --max-time= "
     "--connect-timeout= --max-redirs= --retry= --retry-delay= --proto= --retry-connrefused "
     "--compressed --fail --fail-with-body --get --globoff --head --http1.1 --http2 --include "
     "--insecure --location --no-buffer --no-progress-meter --progress-bar --show-error --silent "
     "--tlsv1.2 --verbose"},
    {"wget", Operands::download,
     "-46qSv -c:i -ntTU= -O=o -ao=w -P=t --output-document=o --output-file=w --directory-prefix=t "
     "--spider:q --post-file=r --post-data= --header= --timeout= --tries= --user-agent= "
     "--continue:i --no-check-certificate --no-verbose --quiet --server-response --show-progress"},
};

constexpr std::string_view harmless_variables =
    "CI DEBUG VERBOSE LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TZ "
    "TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE NODE_ENV RUST_BACKTRACE "
    "RUST_LOG CARGO_TERM_COLOR PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED GOOS GOARCH "
    "CGO_ENABLED GIT_TERMINAL_PROMPT PORT LOG_LEVEL NODE_DEBUG NODE_NO_WARNINGS RAILS_ENV RACK_ENV";

// In lower case, as names are compared.
constexpr std::string_view steering_variables[] = {
    "*path",    "*home",    "*_proxy",  "*opt",       "*opts",      "*options",
    "*flags",   "*config*", "*editor",  "*pager",     "*shell",     "*command",
    "*askpass", "*wrapper", "*startup", "*lib",       "*rc",        "ld_*",
    "bash*",    "git_*",    "xdg_*",    "ps?",        "less*",      "ifs",
    "env",      "pwd",      "oldpwd",   "globignore", "execignore", "posixly_correct",
    "zdotdir",  "visual",   "browser",  "cc",         "cxx",        "rustc",
    "random",   "srandom",  "optind",   "histcmd",    "seconds"};

}  // namespace

std::span<const Wrapper> wrappers() {
  return known_wrappers;
}

std::span<const FileCommand> file_commands() {
  return known_file_commands;
}

const Wrapper* find_wrapper(std::string_view name) {
  const auto* found = std::ranges::find(known_wrappers, name, &Wrapper::name);
  return found == std::end(known_wrappers) ? nullptr : found;
}

const FileCommand* find_file_command(std::string_view name) {
  return row_naming(file_commands(), name);
}

bool has_global_options(std::string_view name) {
  return row_naming(std::span<const GlobalOptions>(known_global_options), name) != nullptr;
}

GivenOptions read_global_options(ShellArguments words) {
  const GlobalOptions* known =
      row_naming(std::span<const GlobalOptions>(known_global_options), base_name(words[0].text));
  return read_options(known ? known->options : "", words, OptionSyntax::leading);
}

std::vector<ShellArgument> without_harmless_options(ShellArguments words) {
  const GivenOptions global = read_global_options(words);
  if (global.options.empty()) return {};
  std::vector<bool> is_kept(words.size(), true);
  for (const bool keeps : {false, true}) {
    for (const auto& [role, value, first, end] : global.options) {
      const bool is_shown = role != OptionRole::harmless && role != OptionRole::folder;
      for (std::size_t at = first; is_shown == keeps && at < end; ++at) is_kept[at] = keeps;
    }
  }
  std::vector<ShellArgument> shortened;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (is_kept[at]) shortened.push_back(words[at]);
  }
  return shortened;
}

bool is_shell(std::string_view name) {
  return is_listed_in("sh bash dash zsh", name);
}

bool groups_short_options(std::string_view name) {
  return !is_listed_in("find go java terraform tofu openssl gcc g++ clang", name);
}

bool is_harmless_variable(std::string_view name) {
  return is_listed_in(harmless_variables, name);
}

bool steers_programs(std::string_view variable) {
  const std::string name = ascii_lower(variable);
  return std::ranges::any_of(steering_variables,
                             [&](auto glob) { return glob_matches(glob, name); });
}

bool is_script_variable(std::string_view name) {
  return name == ascii_lower(name) && !name.ends_with("_proxy") &&
         !is_listed_in("path cdpath fpath", name);
}

}  // namespace toolgate::inline ruleset
