#include "ruleset/shell/arguments.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ruleset/engine/path.h"
#include "ruleset/syntax/glob.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::size_t max_glob_bytes = 1024;

class ArgumentBuilder {
 public:
  void add_text(std::string_view text, bool quoted) {
    argument_.text += text;
    unquoted_ += quoted ? std::string(text.size(), ' ') : std::string(text);
  }

  void add_computed(std::string_view shown, bool splits) {
    compute_from(splits ? 0 : argument_.text.size());
    argument_.is_many = argument_.is_many || splits;
    add_text(shown, true);
  }

  void expand_tilde(const ShellWord& word, std::string_view home) {
    if (const std::size_t tilde = unquoted_.find('~'); tilde != 0) {
      // Bash also expands it in what looks like an assignment.
      if (!word.assigned_name().empty()) compute_from(tilde);
    } else if (word.bare() == "~" || word.pieces.front().text.starts_with("~/")) {
      argument_.text.replace(0, 1, home);
      unquoted_.replace(0, 1, home.size(), ' ');
      if (argument_.is_computed() && argument_.computed_from > 0)
        argument_.computed_from += home.size() - 1;
    } else {
      compute_from(0);
    }
  }

  ShellArgument finish() {
    const std::size_t brace = unquoted_.find('{');
    const std::size_t choice = std::min(unquoted_.find(',', brace), unquoted_.find("..", brace));
    if (unquoted_.find('}', choice) != std::string::npos) many_from(brace);

    std::size_t wildcard = unquoted_.find_first_of("*?");
    if (const std::size_t open = unquoted_.find('[');
        unquoted_.find(']', open) != std::string::npos)
      wildcard = std::min(wildcard, open);
    if (wildcard == std::string::npos) return std::move(argument_);
    for (std::size_t at = 0; !argument_.is_computed() && at < unquoted_.size(); ++at) {
      const char character = argument_.text[at];
      if (unquoted_[at] == ' ' && std::string_view("*?[]\\!^-").contains(character))
        argument_.glob += '\\';
      argument_.glob += character;
    }
    many_from(wildcard);
    return std::move(argument_);
  }

 private:
  void compute_from(std::size_t at) {
    argument_.computed_from = std::min(argument_.computed_from, at);
  }

  void many_from(std::size_t at) {
    compute_from(at);
    argument_.is_many = true;
  }

  ShellArgument argument_;
  std::string unquoted_;  // The same text, with spaces for all that was quoted or computed.
};

bool survives_splitting(std::string_view value) {
  return !value.empty() && value.find_first_of(" \t\n*?[]\\") == std::string_view::npos;
}

}  // namespace

ShellArgument ShellArgument::from(std::size_t start) const {
  return {text.substr(start), is_computed() ? computed_from - start : computed_from, is_many};
}

ShellArgument argument_of(const ShellWord& word, const KnownVariables& variables,
                          std::string_view home) {
  using enum WordPiece::Kind;
  if (word.pieces.size() == 1 && word.pieces.front().kind == stream)
    return {std::string(substituted_stream)};
  ArgumentBuilder builder;
  for (const WordPiece& piece : word.pieces) {
    if (piece.kind == text) {
      builder.add_text(piece.text, piece.quoted);
    } else if (piece.kind != variable) {
      builder.add_computed(piece.text, !piece.quoted && piece.kind != number);
    } else if (const auto known = variables.find(piece.text);
               known != variables.end() && (piece.quoted || survives_splitting(known->second))) {
      builder.add_text(known->second, true);
    } else {
      // The usual value stays computed, but shows a denied path for what it is.
      builder.add_computed(piece.text == "HOME" ? std::string(home) : "$" + piece.text,
                           !piece.quoted);
    }
  }
  builder.expand_tilde(word, home);
  return builder.finish();
}

ShellArgument path_below(ShellArgument folder, std::string_view name) {
  folder.text = join_path(folder.text, name);
  return folder;
}

std::string show_command(ShellArguments words) {
  std::vector<std::string> shown;
  shown.reserve(words.size());
  for (const ShellArgument& word : words)
    shown.push_back(word.is_computed() ? word.text : shell_words({word.text}));
  return join(shown, " ");
}

std::vector<ShellArgument> GlobExpander::expand(ShellArguments words, const std::string& folder) {
  std::vector<ShellArgument> expanded;
  for (const ShellArgument& word : words) {
    const bool can_look = !word.glob.empty() && (!folder.empty() || word.glob.starts_with('/'));
    std::vector<std::string> matches;
    if (can_look) matches = matches_of(word.glob, folder);
    if (matches.empty() ||
        std::ranges::any_of(matches, [](const std::string& path) { return path[0] == '-'; })) {
      expanded.push_back(word);
      continue;
    }
    std::ranges::sort(matches);
    for (std::string& path : matches) expanded.push_back({std::move(path)});
  }
  return expanded;
}

std::vector<std::string> GlobExpander::matches_of(std::string_view glob,
                                                  const std::string& folder) {
  if (glob.size() > max_glob_bytes) return {};
  std::vector<std::string> paths(1);
  std::string_view separator;
  for (const std::string_view name : split(glob, '/')) {
    std::vector<std::string> longer;
    for (std::string& path : paths) {
      if (!add_matches(path.append(separator), name, folder, longer)) return {};
    }
    paths = std::move(longer);
    separator = "/";
  }
  std::erase_if(paths, [&](const std::string& path) {
    const ResolvedPath found = resolve_path(files_, join_path(folder, path));
    if (path.ends_with('/')) return found.kind != FileKind::folder;
    return found.kind == FileKind::missing && found.link.empty();
  });
  return paths;
}

// False if the matches cannot be told.
bool GlobExpander::add_matches(const std::string& start, std::string_view name,
                               const std::string& folder, std::vector<std::string>& found) {
  if (entries_left_ == 0 || !check_glob(name) || name.contains("[=") || name.contains("[."))
    return false;
  --entries_left_;
  if (const auto literals = glob_literals(name); literals.size() == 1) {
    found.push_back(start + literals.front());
    return true;
  }
  // Shells differ on whether a glob matches this one.
  if (name.starts_with('.') && glob_matches(name, "..")) return false;
  const ResolvedPath place = resolve_path(files_, join_path(folder, start));
  if (place.kind != FileKind::folder) return place.certain;
  const auto entries = files_.list(place.path);
  if (!entries) return false;
  entries_left_ -= std::min(entries_left_, entries->size());
  for (const FolderEntry& entry : *entries) {
    if ((name.starts_with('.') || !entry.name.starts_with('.')) && glob_matches(name, entry.name))
      found.push_back(start + entry.name);
  }
  return found.size() <= max_glob_matches;
}

}  // namespace toolgate::inline ruleset
