# Writes what names a build: its commit, and hashes of its sources. It runs at each build, and
# touches OUTPUT only if that changes.
set(commit "")
if(EXISTS ${ROOT}/.git)
  execute_process(COMMAND git -C ${ROOT} describe --always --abbrev=12 --dirty --exclude=*
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

# Whatever these folders do to a verdict, they do through the code that they generate.
set(generators "^(passes/(arithmetic|distribute|fuse|planning|schedule|tile)|targets/(costs|nvptx|amdgpu/(loops|repairs)))/")
file(GLOB_RECURSE sources RELATIVE ${ROOT} ${ROOT}/cmake/* ${ROOT}/cmd/* ${ROOT}/dialect/*
     ${ROOT}/harness/* ${ROOT}/passes/* ${ROOT}/support/* ${ROOT}/targets/*)
foreach(source ${sources})
  file(SHA1 ${ROOT}/${source} hash)
  string(APPEND all ${hash})
  if(NOT source MATCHES ${generators})
    string(APPEND checker ${hash})
  endif()
endforeach()
string(SHA1 all ${all})
string(SHA1 checker ${checker})

file(CONFIGURE OUTPUT ${OUTPUT} CONTENT [[
#define CHERT_VERSION "@VERSION@"
#define CHERT_COMMIT "@commit@"
#define CHERT_BUILD_HASH "@all@"
#define CHERT_CHECKER_HASH "@checker@"
]] @ONLY)
