// The files of the prompt board, which gates and approvers share. It lies in the state folder,
// which no sandbox can open, so being able to use it is the proof of being the user.
//
//   ID.prompt              an open prompt; each retry appends a space. Its first byte is locked
//                          while its gate lives, and the rest while a call waits for it
//   ID.answer.CHOICE.TAG   the same file, renamed by the approver that was first
//   TAG.note, TAG.by       that approver's note and name
//   TAG.approver           an approver's workspaces, locked while it lives
//   TAG.approver.editor    the same, but it is touched now and then, and counts until it is old
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/fd.h"
#include "state/prompts/approver.h"

namespace toolgate::state {

inline constexpr std::chrono::hours open_prompt_lifetime{1};
inline constexpr std::size_t max_note_bytes = 4000;

// An editor that reloads its window ends its language server, and starts another.
inline constexpr std::chrono::seconds editor_return_time{60};
inline constexpr std::string_view editor_mark = "editor";

// An id starts with one of these: whether its prompt is of any use once its gate has ended.
inline constexpr char session_prompt_mark = 's';
inline constexpr char lasting_prompt_mark = 'p';

struct BoardFile {
  std::string name;
  std::string id;
  std::string kind;
  std::string choice;  // Of an answer, as is the tag.
  std::string tag;
};

class BoardFolder {
 public:
  explicit BoardFolder(std::string_view state_folder);

  const std::string& path() const { return path_; }
  std::string path_of(std::string_view name) const;

  // A file that is renamed meanwhile can be missing under both of its names.
  std::vector<BoardFile> list() const;

  // The file appears whole, and is locked until the descriptor is closed.
  Result<Fd> publish(std::string_view name, std::string_view text) const;
  // Locks a file that nobody holds, unless it is stale.
  Fd take_over(const BoardFile& file) const;
  // Of all who try, one succeeds.
  bool remove(std::string_view name) const;

  bool is_held(const BoardFile& file) const;
  bool is_awaited(const BoardFile& prompt) const;
  // Nobody holds it, and nobody could still use it.
  bool is_stale(const BoardFile& file) const;
  // Removes what is stale, and the oldest of too many prompts that no gate holds.
  void sweep() const;

  // Nothing for another workspace's.
  std::optional<PostedPrompt> read(const BoardFile& prompt,
                                   const std::vector<std::string>& workspaces) const;
  std::vector<BoardFile> open_prompts() const;

  // Whether an approver that lives, or an editor that may come back, takes this project's prompts.
  bool is_attended(const std::vector<BoardFile>& files, std::string_view project) const;

 private:
  std::string path_;
};

// For the holder of a prompt's lock. A file that is published or taken over is awaited.
void set_awaited(const Fd& prompt, bool is_awaited);

bool workspaces_cover(const std::vector<std::string>& workspaces, std::string_view project);

// Without the id and `is_awaited`, which the file's name and lock tell.
std::string encode_posted(const PostedPrompt& prompt);
std::optional<PostedPrompt> decode_posted(std::string_view text);

}  // namespace toolgate::state
