toolgate_test(mcp http_test.cc peer_test.cc)
