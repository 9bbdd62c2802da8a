// Users' text, made safe to show.
#pragma once

#include "llvm/ADT/StringRef.h"

#include <string>

namespace chert {

/// Valid UTF-8 with no control character but line feed and tab, and no noncharacter, so that it is
/// safe on a terminal and in JSON.
std::string printable(llvm::StringRef text);
/// The same for XML and HTML, in an element or in an attribute.
std::string escapeXml(llvm::StringRef text);

} // namespace chert
