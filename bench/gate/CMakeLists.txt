add_executable(echo_server echo_server.cc http_stream.cc)
target_link_libraries(echo_server PRIVATE toolgate_base)

add_library(bench_gate_support STATIC shell_command.cc)
target_link_libraries(bench_gate_support PUBLIC bench_sandbox_support)

add_executable(pipe_bench pipe_bench.cc)
target_link_libraries(pipe_bench PRIVATE bench_gate_support)

add_executable(host_bench host_bench.cc)
target_link_libraries(host_bench PRIVATE bench_gate_support)

add_executable(hook_bench hook_bench.cc)
target_link_libraries(hook_bench PRIVATE bench_sandbox_support)

add_executable(http_bench echo_client.cc http_bench.cc http_stream.cc)
target_link_libraries(http_bench PRIVATE bench_sandbox_support)

add_executable(loop_bench echo_client.cc http_stream.cc loop_bench.cc)
target_link_libraries(loop_bench PRIVATE bench_sandbox_support toolgate_state)

add_executable(team_bench echo_client.cc http_stream.cc team_bench.cc)
target_link_libraries(team_bench PRIVATE bench_sandbox_support toolgate_state)

add_executable(scale_bench scale_bench.cc)
target_link_libraries(scale_bench PRIVATE bench_sandbox_support)

add_executable(flow_bench flow_bench.cc)
target_link_libraries(flow_bench PRIVATE bench_sandbox_support toolgate_gate)

add_executable(injection_bench injection_bench.cc)
target_link_libraries(injection_bench PRIVATE bench_sandbox_support)

add_dependencies(benchmarks echo_server flow_bench hook_bench host_bench http_bench injection_bench
  loop_bench pipe_bench scale_bench team_bench)
