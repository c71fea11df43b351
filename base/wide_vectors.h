// For a function whose loops the compiler turns into vector instructions: it is also built for
// processors with wider ones, and the loader chooses.
#pragma once

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define TOOLGATE_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]
#else
#define TOOLGATE_WIDE_VECTORS
#endif
