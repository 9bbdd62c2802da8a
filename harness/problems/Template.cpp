#include "harness/problems/Template.h"

#include "support/Failure.h"
#include "support/Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using llvm::StringRef;

namespace chert {

bool hasPlaceholder(StringRef text, StringRef name) {
  return text.contains("${" + name.str() + "}");
}

llvm::Expected<std::string> fillPlaceholders(StringRef text, StringRef file,
                                             llvm::ArrayRef<std::string> definitions) {
  llvm::StringMap<StringRef> values;
  for (StringRef definition : definitions) {
    auto [name, value] = definition.split('=');
    if (name == definition)
      return badInput("-D takes NAME=VALUE, not '{0}'", definition);
    if (!hasPlaceholder(text, name))
      return badInput("{0} has no placeholder {1}", file, "${" + name.str() + "}");
    values[name] = value;
  }

  std::string filled;
  size_t number = 0;
  for (StringRef line : llvm::split(text, '\n')) {
    if (number++ != 0)
      filled += '\n';
    StringRef code = line.take_front(line.find("//"));
    StringRef comment = line.drop_front(code.size());
    for (size_t at = code.find("${"); at != StringRef::npos; at = code.find("${")) {
      auto [name, rest] = code.drop_front(at + 2).split('}');
      if (!values.contains(name))
        return badInput("{0}:{1}: placeholder '{2}' has no value; give it an axis or -D", file,
                        number, name);
      filled.append(code.take_front(at)).append(values.lookup(name));
      code = rest;
      if (filled.size() > maxTextBytes)
        return badInput("{0} grows past the limit of {1} MiB of text", file, maxTextBytes >> 20);
    }
    filled.append(code).append(comment);
  }
  return filled;
}

} // namespace chert
