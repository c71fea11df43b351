#include "ruleset/engine/arguments.h"

#include <span>

#include "base/text.h"

namespace toolgate::inline ruleset {
namespace {

constexpr std::string_view path_arguments[] = {
    "path",     "paths",    "file",      "files",     "file_path", "file_paths",  "filepath",
    "filePath", "filename", "fileName",  "file_name", "source",    "destination", "src",
    "dest",     "dir",      "directory", "folder",    "cwd",       "repo_path",   "notebook_path"};
constexpr std::string_view folder_arguments[] = {"cwd", "workdir", "working_directory",
                                                 "directory"};
constexpr std::string_view url_arguments[] = {"url", "urls", "uri"};

// A key that is exactly one of `names` is fine even if it differs only in case from another.
Result<bool> is_one_of(std::string_view key, std::span<const std::string_view> names) {
  const bool ascii = is_ascii(key);
  std::string_view alike;
  for (const std::string_view name : names) {
    if ((ascii && key.size() != name.size()) || !equal_ignoring_case(key, name)) continue;
    if (key == name) return true;
    alike = name;
  }
  if (alike.empty()) return false;
  return fail(R"(the key "{}" differs only in case from "{}")", visible(key), alike);
}

}  // namespace

Result<ArgumentTexts> argument_texts(Json argument) {
  ArgumentTexts texts;
  for (const Json element : argument.is_array() ? argument.elements() : std::vector{argument}) {
    if (auto value = element.string()) {
      texts.strings.push_back({element, std::move(*value)});
    } else if (element.type() == Json::Type::string) {
      return fail("a path or URL holds a lone surrogate, which servers read differently");
    } else {
      texts.only_strings = false;
    }
  }
  return texts;
}

Result<std::vector<ArgumentText>> telling_texts(Json arguments) {
  std::vector<ArgumentText> found;
  for (const auto& [key, argument] : arguments.members()) {
    auto holds_paths = is_one_of(key, path_arguments);
    TOOLGATE_CHECK(holds_paths);
    auto holds_urls = is_one_of(key, url_arguments);
    TOOLGATE_CHECK(holds_urls);
    if (!*holds_paths && !*holds_urls) continue;
    auto texts = argument_texts(argument);
    TOOLGATE_CHECK(texts);
    for (ArgumentText& text : texts->strings)
      found.push_back({text.json, std::move(text.value), *holds_urls});
  }
  return found;
}

std::optional<std::string> folder_named_in(Json arguments) {
  for (const std::string_view key : folder_arguments) {
    const auto argument = arguments.unambiguous(key);
    if (argument && argument->is_missing()) continue;
    auto path = argument ? argument->string() : std::nullopt;
    if (path && (path->size() > max_path_bytes || path->contains('\0'))) return std::nullopt;
    return path;
  }
  return "";
}

void ArgumentEdits::replace(Json part, std::string_view text) {
  const auto offset = static_cast<std::size_t>(part.raw().data() - arguments_.data());
  edits_[offset] = {part.raw().size(), json_quote(text)};
}

std::optional<std::string> ArgumentEdits::edited() const {
  if (edits_.empty()) return std::nullopt;
  std::string text;
  std::size_t copied = 0;
  for (const auto& [offset, edit] : edits_) {
    text.append(arguments_.substr(copied, offset - copied)).append(edit.replacement);
    copied = offset + edit.length;
  }
  return text.append(arguments_.substr(copied));
}

}  // namespace toolgate::inline ruleset
