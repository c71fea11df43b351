// The files and hosts that curl and wget name. Both read some names in a way of their own.
#include <set>

#include "base/text.h"
#include "ruleset/shell/file_commands.h"
#include "ruleset/syntax/reader.h"

namespace toolgate::inline ruleset {
namespace {

// curl picks another protocol for a bare host that starts so.
constexpr std::string_view protocol_labels = "dict ftp imap ldap pop3 smtp";

ShellArgument computed_if_it_holds(ShellArgument path, std::string_view signs) {
  // wget expands a `~` that the shell left.
  if (path.text.starts_with('~') || path.text.find_first_of(signs) != std::string::npos)
    path.computed_from = 0;
  return path;
}

struct UrlParts {
  std::string_view authority;
  std::string_view rest;
  bool has_scheme = false;
};

UrlParts parts_of_url(std::string_view url) {
  const std::size_t scheme = url.find("://");
  if (scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  const std::string_view authority = url.substr(0, url.find_first_of("/?#"));
  return {authority, url.substr(authority.size()), scheme != std::string_view::npos};
}

// What a download is called. Empty if versions differ on that, or if it depends on a glob.
std::string_view remote_name(std::string_view program, const ShellArgument& url) {
  const std::string_view path = parts_of_url(url.text).rest;
  if (url.is_computed() || path.find_first_of("?#{[\\") != std::string_view::npos) return "";
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.empty() && program == "wget") return "index.html";
  return name.contains('%') || name == "." || name == ".." ? "" : name;
}

}  // namespace

void OperandReader::read_download(std::string_view program, const GivenOptions& given) {
  std::vector<ShellArgument> urls = given.operands;
  for (const auto& [role, value, first, end] : given.options) {
    if (role == OptionRole::url) {
      urls.push_back(*value);
    } else if (value) {
      read_download_option(role, *value);
    }
  }
  for (const ShellArgument& url : urls) read_url(url);

  const bool is_wget = program == "wget";
  if (is_wget ? given.find(OptionRole::output) || given.find(OptionRole::query)
              : !given.find(OptionRole::remote_name))
    return;
  const GivenOption* folder = given.find(OptionRole::target_folder);
  // wget deletes a file that stands where its folder should be.
  if (folder && kind_at(*folder->value) == FileKind::file) use(EffectKind::remove, *folder->value);
  std::set<std::string_view> names;
  for (const ShellArgument& url : urls) {
    const std::string_view name = remote_name(program, url);
    ShellArgument written =
        path_below(folder ? computed_if_it_holds(*folder->value, "") : ShellArgument{"."},
                   name.empty() ? base_name(url.text) : name);
    // Where the name is taken, wget adds a number to it.
    const bool is_taken = !names.insert(name).second || kind_at(written) != FileKind::missing;
    if (name.empty() || (is_wget && is_taken && !given.find(OptionRole::in_place)))
      written.computed_from = 0;
    use(EffectKind::write, written);
  }
}

void OperandReader::read_download_option(OptionRole role, const ShellArgument& value) {
  const std::string_view lead = value.lead();
  const auto read_from = [&](std::size_t start, std::string_view signs = "") {
    const ShellArgument file = computed_if_it_holds(value.from(start), signs);
    use_all(EffectKind::read, {&file, 1});
  };
  bool is_unclear = false;
  switch (role) {
    case OptionRole::cookie:
      if (lead.contains('=')) break;
      [[fallthrough]];
    case OptionRole::reads:
      read_from(0);
      [[fallthrough]];  // `curl -b` drops an `@`.
    case OptionRole::data:
      if (lead.starts_with('@')) read_from(1);
      is_unclear = value.computed_from == 0;
      break;
    case OptionRole::encoded:
      if (lead.contains('=')) break;
      if (lead.contains('@')) read_from(lead.find('@') + 1);
      is_unclear = value.is_computed();
      break;
    case OptionRole::form:
      if (const std::size_t sign = lead.find_first_of("@<"); sign < lead.size()) {
        if (sign == lead.find('=') + 1) read_from(sign + 1, ";,\" \t\r\n");
        is_unclear = lead.contains(';');  // As in `a=b;headers=@file`.
      }
      is_unclear = is_unclear || value.is_computed();
      break;
    case OptionRole::report:
      if (lead.starts_with('@')) read_from(1);
      is_unclear = value.is_computed() || lead.starts_with('@') || lead.contains("%output");
      break;
    case OptionRole::upload:
      read_from(0, "{[\\");
      break;
    case OptionRole::output:
    case OptionRole::writes:
      // `#1` is what a glob in the URL stands for.
      if (!value.is("-")) use(EffectKind::write, computed_if_it_holds(value, "#"));
      break;
    default:
      break;
  }
  if (is_unclear) doubt(format("{} might name a file", in_quotes(value.text)));
}

void OperandReader::read_url(const ShellArgument& url) {
  const auto [authority, rest, has_scheme] = parts_of_url(url.lead());
  if (url.is_computed() && (rest.empty() || (!has_scheme && !url.lead().contains('.')))) {
    doubt(format("the host of {} is computed", in_quotes(url.text)));
    return;
  }
  actions.push_back(
      {HostUse{parse_web_url(format("{}{}", has_scheme ? "" : "http://", url.lead())), url.text}});
  // Before an `@` may start a glob of other hosts, or wget's `host:path` for FTP.
  const std::string_view user = authority.substr(0, authority.find('@') + 1);
  const std::string label = ascii_lower(authority.substr(0, authority.find('.')));
  if (has_scheme ? user.find_first_of("{[") != std::string_view::npos
                 : !user.empty() || is_listed_in(protocol_labels, label))
    doubt(format("{} might lead to another host or port", in_quotes(url.text)));
}

}  // namespace toolgate::inline ruleset
