add_executable(launch_bench bubblewrap.cc launch_bench.cc timed_command.cc)
target_link_libraries(launch_bench PRIVATE toolgate_base)

add_dependencies(benchmarks launch_bench)
