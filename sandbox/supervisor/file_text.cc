#include "sandbox/supervisor/file_text.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/digest.h"
#include "base/os/disk.h"

namespace toolgate::sandbox {

std::optional<std::string> text_at(const Place& place) {
  if (place.has_type(S_IFLNK))
    return "a symlink to " + disk().link_target(place.way()).value_or("") + '\n';
  if (!place.has_type(S_IFREG) || place.status.stx_size > max_judged_text) return std::nullopt;
  const Fd file = place.name.empty()
                      ? Fd(open(place.way().c_str(), O_RDONLY | O_CLOEXEC))
                      : open_plainly(place.folder.get(), place.name, O_RDONLY | O_NONBLOCK);
  if (!file) return std::nullopt;
  std::string text = read_to_end(file.get(), max_judged_text);
  return text.size() > max_judged_text ? std::nullopt : std::optional(std::move(text));
}

int replace_with(Place& place, std::string_view text, mode_t mode) {
  const int folder = place.folder.get();
  const std::string draft = ".toolgate-" + random_hex(4);
  const Fd file = open_plainly(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (!file) return errno;
  if (!write_all(file.get(), text) || fchmod(file.get(), mode & ALLPERMS) != 0 ||
      renameat(folder, draft.c_str(), folder, place.name.c_str()) != 0) {
    const int error = errno;
    unlinkat(folder, draft.c_str(), 0);
    return error;
  }
  place.look();
  return 0;
}

}  // namespace toolgate::sandbox
