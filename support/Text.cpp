#include "support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/JSON.h"

using namespace llvm;

namespace chert {

std::string printable(StringRef text) {
  std::string valid = json::isUTF8(text) ? text.str() : json::fixUTF8(text);
  std::string shown;
  for (StringRef rest = valid; !rest.empty();) {
    StringRef bytes = rest.take_front(getNumBytesForUTF8(rest.front()));
    rest = rest.drop_front(bytes.size());
    const UTF8 *start = bytes.bytes_begin();
    UTF32 code = 0;
    convertUTF8Sequence(&start, bytes.bytes_end(), &code, strictConversion);
    bool isControl = (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code < 0xA0);
    bool isNoncharacter = (code & 0xFFFE) == 0xFFFE || (code >= 0xFDD0 && code <= 0xFDEF);
    shown += isControl || isNoncharacter ? "?" : bytes;
  }
  return shown;
}

std::string escapeXml(StringRef text) {
  std::string escaped;
  raw_string_ostream os(escaped);
  printHTMLEscaped(printable(text), os);
  return escaped;
}

bool isModestJson(StringRef text, int64_t mostDepth, int64_t mostItems) {
  int64_t depth = 0, items = 0;
  bool inString = false;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (c == '"')
      inString = !inString;
    else if (inString)
      i += size_t(c == '\\');
    else if (c == '[' || c == '{')
      ++depth;
    else if (c == ']' || c == '}')
      --depth;
    else if (c == ',')
      ++items;
    if (depth > mostDepth || items > mostItems)
      return false;
  }
  return true;
}

} // namespace chert
