#include "state/prompts/approver.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/digest.h"
#include "base/json.h"
#include "base/os/files.h"
#include "base/os/folder_events.h"
#include "base/os/process.h"
#include "base/text.h"
#include "sandbox/plan.h"
#include "state/prompts/board_files.h"

namespace toolgate::state {
namespace {

// Only for a clear message. What keeps a sandbox out is that it cannot open the board.
bool seems_sandboxed() {
  return !environment_variable(sandbox::gate_variable).empty() ||
         path_exists(std::string(sandbox::git_excludes_path)) ||
         environment_variable("HOME").contains("/toolgate/homes/");
}

class BoardApprover final : public Approver {
 public:
  BoardApprover(const std::string& state_folder, std::vector<std::string> workspaces,
                Listener listener, Kind kind)
      : folder_(state_folder),
        workspaces_(std::move(workspaces)),
        listener_(std::move(listener)),
        kind_(kind) {
    if (kind == Kind::editor) presence_name_ += format(".{}", editor_mark);
  }
  BoardApprover(const BoardApprover&) = delete;
  BoardApprover& operator=(const BoardApprover&) = delete;
  ~BoardApprover() override {
    if (kind_ != Kind::editor) folder_.remove(presence_name_);
  }

  Result<> start() {
    TOOLGATE_CHECK(announce());
    folder_.sweep();
    tasks_.start(follow());
    return {};
  }

  Result<AnswerGoes> answer(std::string_view id, std::string_view decision, std::string_view note,
                            std::string_view by) override {
    const std::vector<BoardFile> files = folder_.open_prompts();
    const auto file = std::ranges::find(files, id, &BoardFile::id);
    const auto prompt = file == files.end() ? std::nullopt : read(*file);
    if (!prompt) return prompt_is_gone(id);
    TOOLGATE_CHECK(check_answer(*prompt, decision, note));

    const std::string tag = random_hex(8);
    if (!note.empty()) TOOLGATE_CHECK(folder_.publish(tag + ".note", note));
    if (!by.empty()) TOOLGATE_CHECK(folder_.publish(tag + ".by", by));
    const std::string answered = folder_.path_of(format("{}.answer.{}.{}", id, decision, tag));
    if (rename(folder_.path_of(file->name).c_str(), answered.c_str()) != 0) {
      auto error = errno == ENOENT ? prompt_is_gone(id) : fail_errno("cannot answer");
      folder_.remove(tag + ".note");
      folder_.remove(tag + ".by");
      return error;
    }
    seen_.erase(file->id);
    return prompt->is_awaited ? AnswerGoes::to_waiting_call : AnswerGoes::to_retry;
  }

  void withdraw(std::string_view id) override {
    folder_.remove(format("{}.prompt", id));
    seen_.erase(std::string(id));
  }

 private:
  struct Seen {
    bool was_shown = false;  // To the listener.
    off_t size = 0;          // Of its file, which each retry adds to.
    bool is_awaited = false;
  };

  Result<> announce() {
    auto presence = folder_.publish(presence_name_, json_string_array(workspaces_));
    TOOLGATE_CHECK(presence);
    presence_ = std::move(*presence);
    events_.watch(folder_.path());
    return {};
  }

  // A lock that is let go leaves no event behind, hence the clock.
  Task<> follow() {
    co_await idle();
    while (true) {
      events_.drain([](const FolderEvent&) {});
      // Somebody has cleared the state folder.
      if (!path_exists(folder_.path_of(presence_name_))) std::ignore = announce();
      if (kind_ == Kind::editor) futimens(presence_.get(), nullptr);
      look();
      co_await within(std::chrono::seconds(seen_.empty() ? 10 : 1), events_.activity());
    }
  }

  std::optional<PostedPrompt> read(const BoardFile& file) const {
    return folder_.read(file, workspaces_);
  }

  void look() {
    std::set<std::string> open;
    std::multimap<std::pair<std::time_t, long>, BoardFile> fresh;
    for (BoardFile& file : folder_.open_prompts()) {
      open.insert(file.id);
      struct stat status{};
      if (lstat(folder_.path_of(file.name).c_str(), &status) != 0) continue;
      const auto [seen, is_new] = seen_.try_emplace(file.id);
      const bool has_grown = std::exchange(seen->second.size, status.st_size) < status.st_size;
      const bool has_changed = has_grown || seen->second.is_awaited != folder_.is_awaited(file);
      if (is_new || (has_changed && seen->second.was_shown))
        fresh.emplace(std::pair(status.st_mtim.tv_sec, status.st_mtim.tv_nsec), std::move(file));
    }
    // A listener may answer, which changes what was seen.
    for (const auto& [id, seen] : std::map(seen_)) {
      if (!open.contains(id) && seen_.erase(id) > 0 && seen.was_shown) listener_.on_withdrawn(id);
    }
    for (const auto& [time, file] : fresh) {
      const auto prompt = read(file);
      if (!prompt) continue;
      Seen& seen = seen_[file.id];
      const bool was_awaited = std::exchange(seen.is_awaited, prompt->is_awaited);
      if (!std::exchange(seen.was_shown, true)) {
        listener_.on_posted(*prompt);
      } else if (was_awaited || prompt->is_awaited) {
        listener_.on_changed(*prompt);
      }
    }
  }

  BoardFolder folder_;
  std::vector<std::string> workspaces_;
  Listener listener_;
  Kind kind_;
  std::string presence_name_ = random_hex(8) + ".approver";
  Fd presence_;
  std::map<std::string, Seen> seen_;  // By id.
  FolderEvents events_{FolderEvents::Interest::names};
  TaskSet tasks_;
};

}  // namespace

std::unexpected<Error> prompt_is_gone(std::string_view id) {
  return fail("the prompt {} is not open: it was answered elsewhere or withdrawn",
              visible(cut(id, 60)));
}

Result<> check_answer(const PostedPrompt& prompt, std::string_view decision,
                      std::string_view note) {
  const std::vector<std::string> words = mapped(prompt.choices, &PostedPrompt::Choice::word);
  if (std::ranges::count(words, decision) == 0) {
    return fail("\"{}\" is not a choice of this prompt: give one of {}", visible(cut(decision, 60)),
                join(words, ", "));
  }
  if (!note.empty() && decision != deny_choice) return fail("a note goes only with a deny");
  if (note.size() > max_note_bytes)
    return fail("the note is past the limit of {} bytes", max_note_bytes);
  return {};
}

Result<std::unique_ptr<Approver>> Approver::open(const std::string& state_folder,
                                                 std::vector<std::string> workspaces,
                                                 Listener listener, Kind kind) {
  constexpr std::string_view rule = "prompts cannot be answered from inside a sandbox";
  if (seems_sandboxed()) return fail("{}; run this in a terminal or editor of your own", rule);
  for (std::string& workspace : workspaces) workspace = real_path(workspace).value_or(workspace);
  auto approver = std::make_unique<BoardApprover>(state_folder, std::move(workspaces),
                                                  std::move(listener), kind);
  if (const auto started = approver->start(); !started)
    return fail("{} ({})", started.error().message, rule);
  return approver;
}

}  // namespace toolgate::state
