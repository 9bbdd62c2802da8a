// Users' text, made safe to show and to parse.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace chert {

/// Valid UTF-8 with no control character but line feed and tab, and no noncharacter, so that it is
/// safe on a terminal and in JSON.
std::string printable(llvm::StringRef text);
/// The same for XML and HTML, in an element or in an attribute.
std::string escapeXml(llvm::StringRef text);

/// LLVM's JSON parser recurses and allocates for each item, so these are bounded before it runs.
bool isModestJson(llvm::StringRef text, int64_t mostDepth, int64_t mostItems = INT64_MAX);

} // namespace chert
