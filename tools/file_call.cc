#include "tools/file_call.h"

#include <unistd.h>

#include <algorithm>

#include "base/async/line_reader.h"
#include "base/async/workers.h"
#include "base/os/disk.h"
#include "base/os/files.h"
#include "base/text.h"
#include "mcp/tool_result.h"
#include "ruleset/engine/path.h"
#include "ruleset/engine/servers.h"
#include "sandbox/file_plan.h"

namespace toolgate::tools {
namespace {

constexpr Duration file_tool_timeout = std::chrono::seconds(60);

// Taken from the decision, since the disk may have changed since.
const JudgedEffect& judged_path(const gate::Permit& permit) {
  const std::vector<JudgedEffect>& effects = permit.decision().effects;
  const JudgedEffect& first = effects.at(1);
  if (first.kind != EffectKind::remove) return first;
  // It is a symlink itself that is deleted.
  const Places& places = permit.policy().places();
  const std::string spelled =
      absolute_path(permit.call().arguments()["path"].text(), default_folder(places), places.home);
  const std::string link = resolve_path(disk(), normal_path(spelled)).link;
  const auto found = std::ranges::find(effects, link, &JudgedEffect::target);
  return found == effects.end() ? first : *found;
}

sandbox::FileAccess access_for(const FileTool& tool, const gate::Permit& permit,
                               const std::string& path) {
  if (std::ranges::any_of(permit.decision().effects, [](const JudgedEffect& effect) {
        return effect.kind == EffectKind::write || effect.kind == EffectKind::remove;
      })) {
    return {path, sandbox::Access::write};
  }
  // A search reads the .gitignore files above its folder.
  const std::string& project = permit.policy().places().project;
  const bool searches = tool.name == "glob" || tool.name == "grep";
  return {searches && is_within(path, project) ? project : path};
}

FileCall file_call_for(const gate::Permit& permit, const JudgedEffect& root,
                       const std::string& logs) {
  const Policy& policy = permit.policy();
  // The policy files above the root cannot be read from inside the tool's sandbox.
  policy.package_stamp(root.target);
  const auto may_read = [&policy, &root, &logs](const std::string& path, FileKind kind) {
    const JudgedEffect judged = policy.judge_path(EffectKind::read, path, kind, "");
    const bool was_approved = (root.verdict == Verdict::ask || is_within(root.target, logs)) &&
                              judged.cause == root.cause;
    return judged.verdict == Verdict::allow ||
           (judged.verdict == Verdict::ask && (was_approved || root.is_private));
  };
  return {permit.call().arguments(), root.target, policy.places().project, may_read};
}

// The decision saw the host's /tmp, so where such a link leads was not judged.
Result<> check_no_link(const std::string& temporary, const JudgedEffect& root) {
  std::string path = root.kind == EffectKind::remove ? parent_path(root.target) : root.target;
  for (; path.starts_with("/tmp/"); path = parent_path(path)) {
    if (disk().kind_of(join_path(temporary, relative_path(path, "/tmp"))) != FileKind::symlink)
      continue;
    return fail(
        "{} is a symlink in the session's /tmp, where the file tools follow none. Give the path "
        "that it leads to",
        visible(path));
  }
  return {};
}

Task<Result<std::string>> result_from(sandbox::Child child) {
  Result<std::string> printed = co_await read_all(std::move(child.output), rpc::max_message_bytes);
  const Result<std::string> errors = co_await read_all(std::move(child.errors), 65536);
  const ExitStatus status = co_await child.process->wait();
  if (!printed || status.succeeded()) co_return printed;
  co_return fail("it {}. {}", status.describe(), errors.value_or(""));
}

}  // namespace

Task<Result<std::string>> run_file_tool(const FileTool& tool, const gate::Permit& permit,
                                        const std::string& logs, gate::Planner& planner,
                                        gate::CommandSandbox& commands) {
  const Policy& policy = permit.policy();
  const JudgedEffect& root = judged_path(permit);
  const sandbox::FileAccess wanted = access_for(tool, permit, root.target);
  auto tier = planner.tier_request(policy);
  if (!tier) co_return std::unexpected(tier.error());
  sandbox::PlanRequest request{.tier = std::move(*tier), .machine = planner.machine()};
  if (sandbox::assess(request.machine, request.tier).tier == sandbox::Tier::full &&
      sandbox::is_session_temporary(policy, root.target, disk())) {
    auto folder = commands.temporary_folder();
    if (!folder) co_return folder;
    if (const Result<> plain = check_no_link(*folder, root); !plain)
      co_return std::unexpected(plain.error());
    request.shared_temporary = std::move(*folder);
  }
  const auto plan = sandbox::compile_file_plan(policy, request, wanted, disk());
  if (!plan) co_return std::unexpected(plan.error());
  if (!planner.is_verified(request)) {
    const auto trial =
        off_loop(Chore::files, std::bind_front(&gate::Planner::verify_once, planner, request));
    const Result<> verified = co_await trial;
    if (!verified) co_return std::unexpected(verified.error());
  }

  const FileCall call = file_call_for(permit, root, logs);
  const auto body = [&] { return write_all(STDOUT_FILENO, tool.run(call)) ? 0 : 1; };
  auto child = sandbox::spawn({.command = plan->command, .plan = &*plan, .body = body});
  if (!child) co_return std::unexpected(child.error());
  auto result = co_await within(file_tool_timeout, result_from(std::move(*child)));
  if (!result) co_return fail("it timed out after {}", describe(file_tool_timeout));
  if (*result && wanted.access == sandbox::Access::write && !request.shared_temporary.empty())
    co_return mcp::with_text(**result, "This /tmp is the session's own, and ends with it.");
  co_return std::move(*result);
}

}  // namespace toolgate::tools
