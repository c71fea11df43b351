#include "ruleset/shell/file_commands.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/shell/scripts.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

using Contents = FileUse::Contents;

constexpr std::string_view input_streams = "/dev/null /dev/stdin /dev/fd/0";
constexpr std::string_view output_streams = "/dev/null /dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2";

constexpr std::string_view find_flags =
    "( ) ! , -a -and -o -or -not -true -false -print -print0 -ls -prune -quit -empty -depth -xdev "
    "-mount -daystart -follow -noleaf -readable -writable -executable -nouser -nogroup";
constexpr std::string_view find_tests =
    "-name -iname -path -ipath -wholename -iwholename -lname -regex -iregex -regextype -type "
    "-xtype -maxdepth -mindepth -size -perm -user -group -uid -gid -links -inum -amin -atime -cmin "
    "-ctime -mmin -mtime -newermt -printf";

struct SpecialWord {
  std::string_view names;
  std::string_view start;
  std::string_view meaning;
};

constexpr SpecialWord special_words[] = {{"strings", "@", "a file of more words"},
                                         {"uniq", "+", "an option"},
                                         {"awk gawk", "/inet", "a connection"}};

bool is_stream(EffectKind kind, std::string_view path) {
  if (kind == EffectKind::remove) return false;
  return path == substituted_stream ||
         is_listed_in(kind == EffectKind::read ? input_streams : output_streams, path);
}

}  // namespace

bool OperandReader::is_known(const ShellArgument& path) const {
  return !path.is_computed() && path.text.size() <= max_operand_bytes &&
         (!folder_.empty() || path.text.starts_with('/'));
}

FileKind OperandReader::kind_at(const ShellArgument& path) const {
  return is_known(path) ? resolve_path(files_, join_path(folder_, path.text)).kind
                        : FileKind::missing;
}

void OperandReader::use(EffectKind kind, const ShellArgument& path, Contents contents,
                        std::string destination) {
  if (path.is("") || (!path.is_computed() && is_stream(kind, path.text))) return;
  only_reads = only_reads && kind == EffectKind::read;
  const bool known = is_known(path);
  actions.push_back(
      {FileUse{kind, known ? join_path(folder_, path.text) : cut(path.text, max_operand_bytes),
               !known, contents, std::move(destination)}});
}

void OperandReader::use_all(EffectKind kind, ShellArguments paths, Contents contents) {
  for (const ShellArgument& path : paths) {
    // Not every program takes it for its input.
    if (kind == EffectKind::read && path.is("-") && kind_at(path) == FileKind::missing) continue;
    use(kind, path, contents);
  }
}

void OperandReader::read_redirection(Redirection::Kind kind, const ShellArgument& operand) {
  using enum Redirection::Kind;
  const std::string& path = operand.text;
  if (kind == duplicate && !operand.is_computed() &&
      path.find_first_not_of("0123456789") == std::string::npos)
    return;
  // Bash expands this operand a second time.
  if (kind == duplicate) doubt("the operand of >& is no descriptor; write &> for a file");
  if (!operand.is_computed() && (path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/"))) {
    const std::string place = path.substr(std::string_view("/dev/tcp/").size());
    const std::size_t slash = place.find('/');
    const std::string host = place.substr(0, slash);
    const std::string port = slash == std::string::npos ? "" : place.substr(slash + 1);
    actions.push_back({HostUse{
        parse_endpoint((host.contains(':') ? "[" + host + "]" : host) + ":" + port), path}});
    return;
  }
  if (kind == read || kind == read_write) use(EffectKind::read, operand);
  if (kind != read) use(EffectKind::write, operand);
}

void OperandReader::read_unknown(ShellArguments words) {
  for (const ShellArgument& word : words.subspan(1)) {
    const auto add = [&](std::string_view path) {
      if (path.starts_with('@')) path.remove_prefix(1);
      if (path.empty() || path.starts_with('-') || path.size() > max_operand_bytes) return;
      if (path.starts_with('/') || !folder_.empty())
        actions.push_back({PossiblePath{join_path(folder_, path)}});
    };
    if (word.is_computed() && !word.text.contains('/')) continue;
    add(word.text);
    if (word.text.contains('=')) add(std::string_view(word.text).substr(word.text.find('=') + 1));
  }
}

void OperandReader::read_command(const FileCommand& command, ShellArguments words) {
  const std::string_view program = base_name(words.front().text);
  if (command.operands == Operands::text) return;
  if (words.size() == 2 && (words[1].is("--version") || words[1].is("--help"))) return;
  if (command.operands == Operands::find) {
    read_find(words.subspan(1));
    return;
  }
  const GivenOptions given = read_options(command.options, words, command.syntax);
  if (!given.doubt.empty()) doubt(given.doubt);
  only_reads = only_reads && command.operands < Operands::write;
  if (command.operands == Operands::download) {
    read_download(program, given);
    return;
  }
  for (const GivenOption& option : given.options) read_option(option);
  doubt_special_words(program, words);
  ShellArguments operands = given.operands;

  switch (command.operands) {
    case Operands::read_or_folder:
      if (operands.empty()) use(EffectKind::read, {"."});
      [[fallthrough]];
    case Operands::read:
      use_all(EffectKind::read, operands);
      break;
    case Operands::compare:
      use_all(EffectKind::read, operands, Contents::all);
      break;
    case Operands::search:
      read_search(program, given);
      break;
    case Operands::script:
      read_script(program, given);
      break;
    case Operands::read_then_write:
      if (operands.empty()) break;
      use_all(EffectKind::read, operands.first(1));
      use_all(EffectKind::write, operands.subspan(1));
      break;
    case Operands::mode_then_write:
      // In `chmod -x a b`, the mode was taken for an option.
      if (!operands.empty() && !given.find(OptionRole::script)) operands = operands.subspan(1);
      [[fallthrough]];
    case Operands::write:
      use_all(EffectKind::write, operands,
              given.find(OptionRole::recursive) ? Contents::all : Contents::none);
      break;
    case Operands::remove:
      use_all(EffectKind::remove, operands, Contents::all);
      break;
    default:
      read_transfer(command.operands == Operands::move ? EffectKind::remove : EffectKind::read,
                    given);
  }
}

void OperandReader::read_option(const GivenOption& option) {
  if (option.role == OptionRole::reads || option.role == OptionRole::pattern_file)
    use_all(EffectKind::read, {&*option.value, 1});
  if (option.role == OptionRole::writes) use(EffectKind::write, *option.value);
}

// Those that look like a file's name, and are something else to this program.
void OperandReader::doubt_special_words(std::string_view program, ShellArguments words) {
  for (const auto& [names, start, meaning] : special_words) {
    if (!is_listed_in(names, program)) continue;
    for (const ShellArgument& word : words.subspan(1)) {
      if (word.lead().starts_with(start) || (start == "@" && word.computed_from == 0))
        doubt(format("to {}, {} might be {}", program, in_quotes(word.text), meaning));
      if (start == "@" && word.lead().starts_with(start)) use(EffectKind::read, word.from(1));
    }
  }
}

void OperandReader::read_search(std::string_view program, const GivenOptions& given) {
  ShellArguments paths = given.operands;
  if (!given.find(OptionRole::script) && !given.find(OptionRole::pattern_file) && !paths.empty()) {
    if (paths.front().is_many) doubt("the pattern is computed, and might be several words");
    paths = paths.subspan(1);
  }
  const ShellArgument here{"."};
  if (paths.empty() && (program == "rg" || given.find(OptionRole::recursive))) paths = {&here, 1};
  use_all(EffectKind::read, paths);
  for (const GivenOption& option : given.options) {
    if (option.role != OptionRole::filter) continue;
    for (const ShellArgument& path : paths) {
      if (searches_left_ == 0 || !is_known(path)) continue;
      actions.push_back({FilteredSearch{join_path(folder_, path.text),
                                        cut(option.value->text, max_operand_bytes)}});
      --searches_left_;
    }
  }
}

void OperandReader::read_script(std::string_view program, const GivenOptions& given) {
  ShellArguments paths = given.operands;
  std::vector<ShellArgument> parts;
  for (const GivenOption& option : given.options) {
    if (option.role == OptionRole::script) parts.push_back(*option.value);
  }
  if (parts.empty() && !paths.empty()) {
    parts.push_back(paths.front());
    paths = paths.subspan(1);
  }
  std::string script;
  for (const ShellArgument& part : parts) script.append(part.text).append("\n");
  if (std::ranges::any_of(parts, &ShellArgument::is_computed)) {
    doubt("its script is computed");
  } else if (!script_only_prints(program, script)) {
    doubt("its script might run a program or open a file");
  }
  use_all(EffectKind::read, paths);

  const GivenOption* in_place = given.find(OptionRole::in_place);
  if (in_place == nullptr) return;
  only_reads = false;
  use_all(EffectKind::write, paths);
  if (!in_place->value) return;
  const ShellArgument& suffix = *in_place->value;
  for (ShellArgument backup : paths) {
    if (suffix.is_computed() || suffix.text.find_first_of("*/") != std::string::npos)
      backup.computed_from = 0;
    backup.text += cut(suffix.text, 256);
    use(EffectKind::write, backup);
  }
}

// `kind` is what happens to the sources.
void OperandReader::read_transfer(EffectKind kind, const GivenOptions& given) {
  ShellArguments sources = given.operands;
  const GivenOption* named_folder = given.find(OptionRole::target_folder);
  if (sources.empty()) return;
  ShellArgument target = named_folder ? *named_folder->value : sources.back();
  if (named_folder == nullptr) sources = sources.first(sources.size() - 1);
  if (!is_known(target)) target = {cut(target.text, max_operand_bytes), 0};
  const bool is_folder = named_folder || sources.size() > 1 || kind_at(target) == FileKind::folder;
  const bool is_into_folder =
      !given.find(OptionRole::target_file) && (is_folder || target.text.ends_with('/'));

  for (const ShellArgument& source : sources) {
    const auto transfer_to = [&](const ShellArgument& written) {
      use(kind, source, Contents::all, is_known(written) ? join_path(folder_, written.text) : "");
      use(EffectKind::write, written);
    };
    std::string_view name = source.text;
    while (name.size() > 1 && name.ends_with('/')) name.remove_suffix(1);
    name = base_name(name);
    ShellArgument written = is_into_folder && name != ".." ? path_below(target, name) : target;
    if (source.is_computed() && is_into_folder) written.computed_from = 0;
    if (kind == EffectKind::remove) use(EffectKind::read, source);
    transfer_to(written);
    // `new/` is a folder's new name, unless the line has made it by then.
    if (is_into_folder && !is_folder && kind_at(source) == FileKind::folder) transfer_to(target);
  }
}

void OperandReader::read_find(ShellArguments words) {
  const bool follows_links = std::ranges::any_of(
      words, [](const ShellArgument& word) { return word.is("-L") || word.is("-follow"); });
  while (!words.empty() && is_listed_in("-H -L -P", words.front().text)) words = words.subspan(1);
  const auto expression = std::ranges::find_if(words, [](const ShellArgument& word) {
    return word.lead().starts_with('-') || word.is("(") || word.is("!");
  });
  std::vector<ShellArgument> roots(words.begin(), expression);
  if (roots.empty()) roots.push_back({"."});
  use_all(EffectKind::read, roots);

  const ShellArguments rest(expression, words.end());
  bool deletes = false;
  for (std::size_t at = 0; at < rest.size(); ++at) {
    const std::string_view name = rest[at].is_computed() ? std::string_view() : rest[at].text;
    const bool has_value = at + 1 < rest.size();
    if (name == "-delete") {
      deletes = true;
    } else if (is_listed_in("-exec -execdir -ok -okdir", name)) {
      at += read_find_command(rest.subspan(at));
    } else if (has_value && is_listed_in("-newer -anewer -cnewer -samefile", name)) {
      use(EffectKind::read, rest[++at]);
    } else if (has_value && is_listed_in("-fprint -fprint0 -fls -fprintf", name)) {
      use(EffectKind::write, rest[++at]);
      if (name == "-fprintf") ++at;
    } else if (has_value && is_listed_in(find_tests, name) && !rest[at + 1].is_many) {
      ++at;
    } else if (!is_listed_in(find_flags, name)) {
      doubt(
          format("{} is computed, or not an option that the gate knows", in_quotes(rest[at].text)));
    }
  }
  if (!deletes) return;
  if (follows_links) doubt("it might delete what a link leads to");
  const Contents contents = rest.size() == 1 ? Contents::all : Contents::some;
  for (const ShellArgument& root : roots) {
    if (root.is("")) continue;
    use(EffectKind::remove, root, contents);
    std::get<FileUse>(actions.back().what).spares_folder =
        contents == Contents::some || root.is(".") || root.is("./");
  }
}

// From `-exec` on. Returns where its last word is.
std::size_t OperandReader::read_find_command(ShellArguments words) {
  only_reads = false;
  FoundCommand command{.changes_folder = words.front().text.ends_with("dir")};
  std::size_t at = 1;
  for (; at < words.size() && !words[at].is(";"); ++at) {
    if (words[at].is("+") && words[at - 1].text.contains("{}")) {
      command.words.back().is_many = true;
      break;
    }
    ShellArgument& word = command.words.emplace_back(words[at]);
    if (word.is_computed()) doubt("a computed word might end the command that it runs");
    word.computed_from = std::min(word.computed_from, word.text.find("{}"));
  }
  if (!command.words.empty()) commands.push_back(std::move(command));
  return at;
}

}  // namespace toolgate::inline ruleset
