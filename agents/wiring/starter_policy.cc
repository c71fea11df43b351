#include "agents/wiring/starter_policy.h"

#include <algorithm>

#include "agents/wiring/tracked_files.h"
#include "agents/wiring/wiring_journal.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "gate/egress/registries.h"
#include "ruleset/syntax/glob.h"
#include "ruleset/syntax/toml_text.h"

namespace toolgate::agents {
namespace {

std::string starter_list(std::string_view key, const std::vector<std::string>& patterns) {
  const std::vector<std::string> quoted = mapped(patterns, toml_string);
  std::string line = format("{} = [{}]", key, join(quoted, ", "));
  if (line.size() <= 100) return line;
  std::vector<std::string> rows{""};
  for (const std::string& one : quoted) {
    if (rows.back().size() + one.size() > 94) rows.emplace_back();
    rows.back() += format(" {},", one);
  }
  return format("{} = [\n {}\n]", key, join(rows, "\n "));
}

}  // namespace

std::string starter_policy(const Places& places) {
  // One that git tracks is no secret.
  std::vector<std::string> secrets{".env", ".env.*", "!.env.example", "!.env.sample",
                                   "!.env.template"};
  for (const std::string& path : tracked_files(places.project, "*.env*")) {
    const std::string_view name = base_name(path);
    if ((name == ".env" || name.starts_with(".env.")) &&
        std::ranges::count(secrets, format("!{}", name)) == 0)
      secrets.push_back("!./" + escape_glob(path));
  }

  // Packages bring such files along, and Python's tutorials give the name to a folder of them.
  secrets.emplace_back("!node_modules");
  if (disk().kind_of(join_path(places.project, ".env/pyvenv.cfg")) == FileKind::file)
    secrets.emplace_back("!./.env/");

  const std::vector<std::string> registries = mapped(
      gate::project_registries(places), [](const std::string& host) { return "GET,HEAD " + host; });

  return format(
      R"(# What AI agents may do in this project. Deny beats ask, and ask beats allow. Reading the project
# needs no rule. Protected files ask, and so do other hosts and outside paths in the sandbox.
# After a change, run `toolgate trust`. `toolgate suggest` turns your answers into rules.
# Rules that are only yours go in toolgate.local.toml.

[read]
{0}

[write]
allow = ["."]
{1}

[delete]
allow = ["."]
{1}

[exec]
# This holds only inside the sandbox. A command that runs outside it is left to its agent.
default = "allow"
ask = [
  "git push", "git send-pack", "git send-email", "gh release create",
  "npm publish", "npm unpublish", "pnpm publish", "yarn publish", "yarn npm publish", "bun publish",
  "cargo publish", "twine upload", "uv publish", "poetry publish", "gem push", "docker push",
]
deny = ["git push --force", "git push -f", "git push * +*"]

[push]
# In the sandbox, a push to another host is judged here, by the branches that git really sends.
default = "ask"
# deny = ["main"]

[flow]
# A call that reaches out asks when its target was named only by a web page, an issue or a mail.
check = "targets"

[tools]
# allow = ["mcp:SERVER:get_*"]

[net]
{2}
)",
      starter_list("deny", secrets), starter_list("ask", secrets),
      registries.empty()
          ? R"(# allow = ["docs.example.org"])"
          : "# What this project's package managers are set to. Anything but reading asks.\n" +
                starter_list("allow", registries));
}

std::optional<std::string> newer_starter(const std::string& path, const std::string& text,
                                         const state::Workspace& workspace) {
  const auto record = WiringJournal::look(workspace);
  if (!record || !record->files.contains(path) ||
      record->files.at(path).changes.back().content != text)
    return std::nullopt;
  std::string newer = starter_policy(workspace.places());
  const SettingsFile old = SettingsFile::parse(path, text).value_or(SettingsFile());
  for (const auto& [name, table] : old.at({"servers"}).members())
    newer = edited_toml(newer,
                        {SettingsEdit::Kind::set, {"servers", name}, {std::string(table.raw())}});
  // TOML's tables come back in another order.
  const SettingsFile made = SettingsFile::parse(path, newer).value_or(old);
  if (canonical_json(made.root()) == canonical_json(old.root())) return std::nullopt;
  return newer;
}

std::optional<WiringChange> secrets_policy_change(const state::Workspace& workspace) {
  const std::string path = workspace.folders.secrets_policy();
  if (path_exists(path)) return std::nullopt;
  return WiringChange{
      .file = path,
      .summary = "close secrets in every project",
      .content =
          R"(# What agents may not read in any project. Where a project's trusted policy denies the very same
# pattern, that list holds instead, with its own exceptions.

[read]
deny = [
  ".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "!.env/", "!node_modules",
]
)"};
}

}  // namespace toolgate::agents
