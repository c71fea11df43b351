// A loopback HTTP server that answers `GET /N` with N bytes, one client at a time.
#pragma once

#include <thread>

#include "base/os/fd.h"

namespace toolgate {

class DownloadServer {
 public:
  DownloadServer();
  DownloadServer(const DownloadServer&) = delete;
  DownloadServer& operator=(const DownloadServer&) = delete;
  ~DownloadServer();

  int port() const { return port_; }

 private:
  Fd listener_;
  int port_ = 0;
  std::jthread thread_;
};

}  // namespace toolgate
