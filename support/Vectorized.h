// Compiles a function for several of the host's vector units. The program picks one at start-up.
#pragma once

// Clang 22 forgets to emit an inline constructor that only such a function calls: the link fails.
#ifdef __x86_64__
#define CHERT_VECTORIZED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define CHERT_VECTORIZED
#endif
