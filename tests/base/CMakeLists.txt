toolgate_test(base async_test.cc json_test.cc line_reader_test.cc text_test.cc)
target_link_libraries(base_test PRIVATE dep::json)
