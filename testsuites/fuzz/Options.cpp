// LLVM's allocators poison memory in code that is inlined here, and the packaged library, which is
// not instrumented, never lifts that.
extern "C" const char *__asan_default_options() { return "allow_user_poisoning=0"; }
