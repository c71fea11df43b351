find_package(benchmark REQUIRED)

add_custom_target(benchmarks)

add_subdirectory(ruleset)
add_subdirectory(gate)
add_subdirectory(sandbox)
