// toolgate log: shows and verifies the audit trail.
#include <algorithm>
#include <chrono>
#include <thread>

#include "base/os/files.h"
#include "base/text.h"
#include "base/time_text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "ruleset/syntax/duration.h"
#include "state/audit/audit_reader.h"
#include "state/audit/retention.h"

namespace toolgate::cli {
namespace {

// What became of an ask, or else the verdict.
std::string answer_to(Json call) {
  const std::string approval = call["approval"].string().value_or("agent");
  if (approval == "agent") return call["verdict"].text();
  if (approval == "grant") return "granted";
  return approval == "deny" ? "declined" : "approved";
}

std::string why_refused(Json call) {
  for (const Json effect : call["effects"].elements()) {
    if (effect["verdict"].raw() == call["verdict"].raw() && call["verdict"].string() != "allow")
      return format("{}: {}", effect["rule"].text(), effect["reason"].text());
  }
  return call["detail"].text();
}

// As the trail spells its times, so that they compare as text.
Result<std::string> earliest_time(const std::string& since) {
  if (since.empty()) return "";
  if (const auto span = parse_duration(since, ruleset::Span::days))
    return utc_text(std::chrono::system_clock::now() - *span).substr(0, 19);
  std::string time = replace_all(replace_all(since, " ", "T"), "Z", "");
  std::string shape = time;
  std::ranges::replace_if(shape, [](char c) { return c >= '0' && c <= '9'; }, '0');
  if (shape == "0000-00-00" || shape == "0000-00-00T00:00" || shape == "0000-00-00T00:00:00")
    return time;
  return fail(
      "--since {}: write a span such as 30m or 7d, or a time in UTC such as 2031-05-04 or "
      "2031-05-04T12:00",
      since);
}

std::string line_for(Json call) {
  const auto field = [&](std::string_view key) { return call[key].text(); };
  std::vector<std::string> touched;
  for (const Json effect : call["effects"].elements()) {
    const std::string kind = effect["kind"].text();
    if (kind == "tool") continue;
    const std::string target = effect["target"].text();
    touched.push_back(format("  {} {}", kind, relative_path(target, field("project"))));
  }
  if (field("identity") == state::retention_identity) touched.push_back("  " + field("detail"));
  if (!field("user").empty()) touched.insert(touched.begin(), "  by " + field("user"));
  const std::string answer = visible(answer_to(call));
  const std::string why = field("outcome") == "refused" ? why_refused(call) : "";
  return format("{}Z  {:8}  {}  {}{}", visible(field("time").substr(0, 19)),
                visible(field("session").substr(0, 8)),
                coloured(format("{:8}", answer), colour_of(answer)),
                visible(format("{:9}  {}{}", field("outcome"), field("identity"),
                               cut(join(touched, ""), 200))),
                why.empty() ? "" : format("  ({})", visible(cut(why, 200))));
}

// Whether every chain holds.
bool report_problems(state::AuditReader& reader, std::vector<std::string>& texts) {
  bool holds = true;
  for (state::AuditProblem& problem : reader.take_problems()) {
    warn(problem.text);
    holds = holds && !problem.breaks_chain;
    texts.push_back(std::move(problem.text));
  }
  return holds;
}

Result<state::PublicKey> public_key_in(const std::string& path) {
  const auto text = read_file(path, std::size_t{1} << 16U);
  TOOLGATE_CHECK(text);
  if (!*text) return fail("--key {}: there is no such file", path);
  auto key = state::PublicKey::from_pem(text->value_or(""));
  if (!key) return fail("--key {}: {}", path, key.error().message);
  return key;
}

Result<int> verify(state::AuditReader& reader, const std::string& key_file, bool json) {
  std::optional<state::SignedSpan> span;
  if (key_file.empty()) {
    reader.verify();
  } else {
    const auto key = public_key_in(key_file);
    TOOLGATE_CHECK(key);
    span = reader.verify(*key);
  }
  std::vector<std::string> problems;
  const bool holds = report_problems(reader, problems);
  JsonObject object;
  object.boolean("intact", holds)
      .integer("records", static_cast<std::int64_t>(reader.record_count()));
  std::string text =
      format("{} records, {}", reader.record_count(), holds ? "intact" : "not intact");
  const std::size_t not_signed = span ? span->unsigned_records : 0;
  if (span && holds) {
    object.string("signed_since", span->since).string("signed_until", span->until);
    object.integer("unsigned", static_cast<std::int64_t>(not_signed));
    text += format(", signed from {} to {}", span->since, span->until);
    if (not_signed > 0) text += format(", but for {} that nothing vouches for", not_signed);
  }
  print(json ? object.raw("problems", json_string_array(problems)).take() : text);
  if (!holds) return 1;
  return not_signed > 0 ? 3 : 0;
}

Result<int> print_public_key(const CommonOptions& common, const state::Workspace& workspace,
                             const state::TeamStore* team) {
  if (team != nullptr) {
    const auto pem = team->public_key();
    TOOLGATE_CHECK(pem);
    if (pem->empty()) return fail("no gateway has used this store yet, so it has no key");
    print_untrusted(*pem);
    return 0;
  }
  const auto key = gate_key(common, workspace);
  TOOLGATE_CHECK(key);
  print(key->public_key().pem());
  return 0;
}

}  // namespace

Result<int> log_command(const CommonOptions& common, const LogOptions& options) {
  auto workspace = load_workspace(common.workspace);
  TOOLGATE_CHECK(workspace);
  const auto kept = choose_stores(common, *workspace);
  TOOLGATE_CHECK(kept);
  if (options.prints_key) return print_public_key(common, *workspace, kept->team.get());
  if (!options.folder.empty() && !is_folder(state::audit_folder(options.folder)))
    return fail("--folder {}: it holds no folder `audit`", options.folder);
  state::AuditReader reader(options.folder.empty() ? kept->stores.read_trail()
                                                   : state::read_trail_files(options.folder));
  const auto since = earliest_time(options.since);
  TOOLGATE_CHECK(since);
  std::optional<Progress> progress(std::in_place, "reading the audit trail");
  if (options.verify) return verify(reader, options.key, common.json);

  const state::WorkspaceOptions& chosen = common.workspace;
  const auto is_wanted = [&](Json call) {
    if (!since->empty() && call["time"].string() < *since) return false;
    if (!options.session.empty() && !call["session"].text().starts_with(options.session))
      return false;
    if (call["identity"].string() == state::retention_identity) return true;
    return (chosen.project.empty() || call["project"].string() == workspace->project.root) &&
           (chosen.agent.empty() || call["agent"].string() == chosen.agent) &&
           (chosen.person.name.empty() || call["user"].string() == chosen.person.name);
  };
  while (true) {
    reader.read_calls(!options.follow, is_wanted, [&](Json call) {
      common.json ? print_untrusted(call.raw()) : print(line_for(call));
    });
    std::vector<std::string> problems;
    report_problems(reader, problems);
    if (!options.follow) return 0;
    progress.reset();
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
  }
}

}  // namespace toolgate::cli
