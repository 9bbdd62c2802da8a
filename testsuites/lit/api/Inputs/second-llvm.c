// Linked into a client, this uses another LLVM as ROCm does: its options must be the same
// afterwards.
#include <llvm-c/Core.h>
#include <llvm-c/Support.h>

#include <stdio.h>

__attribute__((constructor)) static void before(void) {
  LLVMParseCommandLineOptions(2, (const char *[]){"host", "--print-inst-addrs"}, NULL);
}

__attribute__((destructor)) static void after(void) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, 0);
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("host", context);
  LLVMValueRef function = LLVMAddFunction(module, "f", type);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, ""));
  LLVMBuildRetVoid(builder);
  puts(LLVMPrintModuleToString(module));
}
