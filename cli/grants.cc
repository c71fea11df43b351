// toolgate grants: lists and revokes the project's `always` answers.
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"

namespace toolgate::cli {

Result<int> grants_command(const CommonOptions& common) {
  auto workspace = load_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  const auto chosen = choose_stores(common, *workspace);
  TOOLGATE_CHECK(chosen);
  auto stored = chosen->stores.grants.all_grants(workspace->project.key);
  TOOLGATE_CHECK(stored);

  std::vector<std::string> objects;
  std::vector<std::vector<std::string>> rows{{"ID", "KIND", "TARGET", "GIVEN TO", "SINCE"}};
  const bool has_people =
      !std::ranges::all_of(*stored, &std::string::empty, &state::StoredGrant::person);
  if (has_people) rows.front().emplace_back("USER");
  for (const auto& [id, created, grant, person] : *stored) {
    const std::string kind(name_of(grant.kind));
    rows.push_back(
        {id, kind, grant.target + (grant.includes_below ? "/**" : ""), grant.identity, created});
    if (has_people) rows.back().push_back(person);
    JsonObject object;
    object.raw("id", id).string("kind", kind).string("target", grant.target);
    object.boolean("includes_below", grant.includes_below).string("server", grant.server);
    object.string("identity", grant.identity).string("created", created);
    if (!person.empty()) object.string("user", person);
    objects.push_back(object.take());
  }
  if (common.json) {
    print(JsonObject().raw("grants", json_array(objects)).take());
  } else if (objects.empty()) {
    warn("this project has no grants");
  } else {
    print_table(rows);
  }
  return 0;
}

Result<int> revoke_command(const CommonOptions& common, const RevokeOptions& options) {
  if (options.all != options.ids.empty())
    return fail("name the grants to revoke by id, or say --all");
  auto workspace = load_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  const auto chosen = choose_stores(common, *workspace);
  TOOLGATE_CHECK(chosen);
  std::vector<std::string> ids = options.ids;
  if (options.all) {
    auto stored = chosen->stores.grants.all_grants(workspace->project.key);
    TOOLGATE_CHECK(stored);
    for (const state::StoredGrant& grant : *stored) ids.push_back(grant.id);
  }
  TOOLGATE_CHECK(chosen->stores.grants.revoke_grants(workspace->project.key, ids));
  print(common.json ? JsonObject().integer("revoked", std::ssize(ids)).take()
                    : format("{} revoked", ids.size()));
  return 0;
}

}  // namespace toolgate::cli
