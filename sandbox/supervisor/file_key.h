// Tells a file from all others, whatever it is called.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <tuple>

namespace toolgate::sandbox {

// Its birth, since an inode's number is soon used again. So the oldest also comes first.
using FileKey =
    std::tuple<std::int64_t, std::uint32_t, std::uint32_t, std::uint32_t, std::uint64_t>;

inline FileKey key_of(const struct statx& file) {
  return {file.stx_btime.tv_sec, file.stx_btime.tv_nsec, file.stx_dev_major, file.stx_dev_minor,
          file.stx_ino};
}

}  // namespace toolgate::sandbox
