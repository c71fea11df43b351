// The names that one sandbox has made, which it may always remove.
#pragma once

#include <ctime>
#include <unordered_map>

#include "sandbox/supervisor/places.h"

namespace toolgate::sandbox {

class MadeFiles {
 public:
  // Also whenever the sandbox opens it anew.
  void add(const Place& place) { opened_at_[key_of(place)] = std::time(nullptr); }
  void remove(const Place& place) { opened_at_.erase(key_of(place)); }
  bool has(const Place& place) const {
    return place.exists() && opened_at_.contains(key_of(place));
  }
  // Nothing says who wrote a file, but a person does not do so right after a program has opened it.
  bool may_be_edited(const Place& place) const {
    constexpr std::time_t seconds_to_write = 1;
    return place.status.stx_mtime.tv_sec > opened_at_.at(key_of(place)) + seconds_to_write;
  }

 private:
  // It outlasts the renaming of a folder above, but not the user's putting a file in its place. A
  // socket is made by the kernel, after the supervisor has looked.
  static std::size_t key_of(const Place& place) {
    const struct statx& file = place.status;
    const bool is_known = place.exists() && !place.has_type(S_IFSOCK);
    std::size_t key =
        std::hash<std::string_view>()(std::string_view(place.name).substr(0, place.name.find('/')));
    for (const std::uint64_t part : std::initializer_list<std::uint64_t>{
             place.folder_inode, is_known ? file.stx_ino : 0,
             is_known ? static_cast<std::uint64_t>(file.stx_btime.tv_sec) : 0,
             is_known ? file.stx_btime.tv_nsec : 0})
      key = (key ^ part) * 0x9E37'79B9'7F4A'7C15;
    return key;
  }

  std::unordered_map<std::size_t, std::time_t> opened_at_;
};

}  // namespace toolgate::sandbox
