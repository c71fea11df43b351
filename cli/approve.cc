// toolgate approve: its options, and the JSON Lines for other front ends.
#include "cli/approve.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/async/line_reader.h"
#include "base/os/files.h"
#include "base/text.h"
#include "cli/common.h"
#include "cli/output.h"
#include "state/prompts/approver.h"

namespace toolgate::cli {
namespace {

constexpr std::size_t max_answer_line_bytes = std::size_t{64} << 10U;

// The same JSON value as one line of printable ASCII.
std::string as_ascii_line(std::string_view json) {
  std::string line;
  line.reserve(json.size());
  while (!json.empty()) {
    const std::size_t length = std::max<std::size_t>(utf8_length(json), 1);
    std::uint32_t value = static_cast<unsigned char>(json.front());
    if (length > 1) value &= 0x7FU >> length;
    for (const char next : json.substr(1, length - 1))
      value = (value << 6U) | (static_cast<unsigned char>(next) & 0x3FU);
    json.remove_prefix(length);
    if (value < 0x7F) {
      line += value < ' ' ? ' ' : static_cast<char>(value);  // Only ever space between values.
    } else if (value < 0x10000) {
      line += format("\\u{:04x}", value);
    } else {
      line += format("\\u{:04x}\\u{:04x}", 0xD7C0 + (value >> 10U), 0xDC00 + (value & 0x3FFU));
    }
  }
  return line;
}

void print_posted(const state::PostedPrompt& prompt) {
  std::vector<std::string> words;
  words.reserve(prompt.choices.size());
  for (const auto& choice : prompt.choices) words.push_back(choice.word);
  JsonObject object;
  object.string("id", prompt.id).string("identity", prompt.identity);
  object.raw("arguments", prompt.arguments).raw("effects", prompt.effects);
  object.raw("choices", json_string_array(words)).string("text", prompt.text);
  object.string("project", prompt.project).string("agent", prompt.agent);
  if (!prompt.person.empty()) object.string("user", prompt.person);
  if (!prompt.approvers.empty())
    object.raw("approvers", json_array(mapped(prompt.approvers, json_string_array)));
  object.boolean("waiting", prompt.is_awaited);
  if (const auto& edit = prompt.edit) {
    JsonObject texts;
    texts.string("path", edit->path).string("before", edit->before).string("after", edit->after);
    object.raw("edit", texts.string("caveat", edit->caveat).take());
  }
  print(as_ascii_line(object.take()));
}

Result<> answer_by_line(state::Approver& approver, Line line) {
  if (line.is_oversize())
    return fail("it is past the limit of {} KiB", max_answer_line_bytes >> 10U);
  const auto object = Json::parse(line.text);
  if (!object) return fail("it is not valid JSON: {}", object.error().message);
  const auto id = (*object)["id"].string();
  const auto decision = (*object)["decision"].string();
  if (!id || !decision) return fail(R"(it must be an object with the strings "id" and "decision")");
  const Json note = (*object)["note"];
  if (!note.is_missing() && note.type() != Json::Type::null && !note.string())
    return fail(R"("note" must be a string)");
  TOOLGATE_CHECK(approver.answer(*id, *decision, note.text()));
  return {};
}

Task<int> read_answer_lines(state::Approver& approver) {
  co_await idle();  // The prompts that wait already are printed first.
  int status = 0;
  std::size_t number = 0;
  LineSplitter lines(max_answer_line_bytes, [&](Line line) {
    ++number;
    if (line.text.find_first_not_of(" \t\r") == std::string_view::npos && !line.is_oversize())
      return;
    const auto answered = answer_by_line(approver, line);
    if (answered) return;
    warn(format("line {} is ignored: {}", number, answered.error().message));
    status = 1;
  });
  // A terminal is opened anew, or standard output would stop blocking too.
  Fd input(isatty(STDIN_FILENO) == 1 ? open("/dev/tty", O_RDONLY | O_CLOEXEC) : -1);
  if (!input) input = Fd::duplicate(STDIN_FILENO);
  co_await read_lines(std::move(input), std::move(lines));
  co_return status;
}

}  // namespace

Result<int> approve_command(const CommonOptions& common, const ApproveOptions& options) {
  const state::WorkspaceOptions& given = common.workspace;
  if (!given.policy.empty() || !given.agent.empty())
    return fail("approve takes neither --policy nor --agent; --project narrows its prompts");
  const auto folders = state::find_user_folders();
  TOOLGATE_CHECK(folders);
  std::vector<std::string> workspaces;
  if (!given.project.empty()) {
    const auto root = real_path(given.project);
    if (!root || !is_folder(*root)) return fail("--project {} is not a folder", given.project);
    workspaces.push_back(*root);
  }
  ApproveScope scope{workspaces.empty() ? "any project" : visible(workspaces.front()),
                     [&](state::Approver::Listener listener) {
                       return state::Approver::open(folders->state, workspaces,
                                                    std::move(listener));
                     }};
  std::unique_ptr<state::TeamStore> team;
  if (!common.store.empty()) {
    auto opened = state::TeamStore::open(common.store);
    TOOLGATE_CHECK(opened);
    team = std::move(*opened);
    scope = {"the team's store", std::bind_front(&state::TeamStore::open_approver, team.get())};
  }
  if (!common.json) return approve_on_terminal(scope);

  const auto print_withdrawn = [&](const std::string& id) {
    if (options.withdrawals) print(JsonObject().string("id", id).boolean("withdrawn", true).take());
  };
  const auto print_anew = [&](const state::PostedPrompt& prompt) {
    print_withdrawn(prompt.id);
    if (options.withdrawals) print_posted(prompt);
  };
  const auto approver = scope.open({print_posted, print_withdrawn, print_anew});
  TOOLGATE_CHECK(approver);
  return run_until_signal(read_answer_lines(**approver), all_of({}));
}

}  // namespace toolgate::cli
