// The names that one sandbox has made, which it may always remove.
#pragma once

#include <unordered_set>

#include "sandbox/supervisor/places.h"

namespace toolgate::sandbox {

class MadeFiles {
 public:
  void add(const Place& place) { keys_.insert(key_of(place)); }
  void remove(const Place& place) { keys_.erase(key_of(place)); }
  bool has(const Place& place) const { return place.exists() && keys_.contains(key_of(place)); }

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

  std::unordered_set<std::size_t> keys_;
};

}  // namespace toolgate::sandbox
