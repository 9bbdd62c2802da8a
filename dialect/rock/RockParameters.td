// Sizes as attributes and as their parameters, which the tile dialect needs too.
#ifndef CHERT_ROCK_PARAMETERS
#define CHERT_ROCK_PARAMETERS

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/CommonAttrConstraints.td"

def Rock_HasSizes : CPred<"::chert::rock::hasSizes($_self)">;

class Rock_Size<string summary, string value = "">
    : DefaultValuedParameter<"::chert::Size", value, summary> {
  let parser = "::chert::rock::parseSize($_parser)";
  let printer = "::chert::rock::printSize($_printer, getContext(), $_self)";
}
class Rock_Sizes<string summary, string value = "">
    : DefaultValuedParameter<"::chert::Sizes", value, summary> {
  let cppAccessorType = "const ::chert::Sizes &";
  let parser = "::chert::rock::parseSizes($_parser)";
  let printer = "::chert::rock::printSizes($_printer, getContext(), $_self)";
}
class Rock_OptionalSizes<string summary> : Rock_Sizes<summary, "::chert::Sizes()">;

def Rock_OneSize : Attr<CPred<"::chert::rock::isSizeAttr($_self)">, "positive i64 or one of #rock.sizes"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::chert::Size";
  let convertFromStorage = "::chert::rock::sizeOf($_self)";
  let constBuilderCall = "::chert::rock::sizeAttr($_builder.getContext(), $0)";
}

def Rock_IndexMapParameter : AttrParameter<"::chert::IndexMap", "", "const ::chert::IndexMap &"> {
  let parser = "::chert::rock::parseIndexMap($_parser)";
  let printer = "::chert::rock::printIndexMap($_printer, $_self)";
}

#endif
