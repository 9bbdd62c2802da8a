// Writes a compiled program in one of its forms.
#include "cmd/Options.h"
#include "harness/run/Reports.h"
#include "support/Files.h"

using namespace chert;
using namespace llvm;

namespace {

constexpr const char *examples = R"(
Examples:
  chert-gen --arch gfx942 --operation gemm -t f16 -m 256 -n 256 -k 256 -o gemm.mlir
  chert-translate gemm.mlir --emit=object -o gemm.hsaco
  chert-translate gemm.mlir --emit=asm --arch gfx1100)";

enum class Form : uint8_t { Mlir, Object, Assembly, Llvm, Json };

struct Options : CommonOptions {
  std::string input = "-";
  Form form = Form::Mlir;
  Words sizes;
};

Error emit(mlir::ModuleOp module, const Options &options, raw_ostream &os) {
  auto print = [&](Expected<std::string> text) {
    if (text)
      os << *text;
    return text.takeError();
  };
  if (options.form == Form::Assembly || options.form == Form::Llvm)
    return print(
        KernelListing::write(module, options.form == Form::Llvm ? Listing::Llvm : Listing::Assembly,
                             defaultLowerOptions()));
  Expected<Compiled> compiled = Compiled::of(module);
  if (!compiled)
    return compiled.takeError();
  if (options.form == Form::Mlir)
    return print(printForNextTool(module));
  if (options.form == Form::Json)
    printJson(*compiled, os);
  else if (isTerminalOutput(options.output) && StringRef(compiled->program.object).contains('\0'))
    return badInput("a code object is not for a terminal: give -o FILE, or --emit=asm");
  else
    os << compiled->program.object;
  return Error::success();
}

Error translate(const Options &options) {
  Expected<Input> input = Input::read(options.input);
  if (!input)
    return input.takeError();
  if (input->listing && (options.form == Form::Assembly || options.form == Form::Llvm))
    return badInput("{0} is a listing already, and a new one would lack its edits", input->name);
  if (Error error = input->checkFixable(options.sizes))
    return error;
  Reproducer reproducer = input->reproducer(options.input);
  Session session(errs(), options.remarks);
  auto module = input->toModule(session, options.compile, {.flags = options.sizes});
  if (!module)
    return module.takeError();
  return writeOutput(options.output, [&](raw_ostream &os) {
    Error error = emit(**module, options, os);
    bool isMlir = options.form == Form::Mlir;
    if (!error && input->model && (isMlir || options.form == Form::Assembly))
      input->model->writeLink(os, isMlir && !isTerminalOutput(options.output));
    return error;
  });
}

} // namespace

int main(int argc, char **argv) {
  Options options;
  CLI::App app("Compiles the output of any earlier stage, and writes the program.",
               "chert-translate");
  app.footer(examples);
  app.add_option("input", options.input,
                 "MLIR, an ONNX model or a run file; the default is standard input");
  addChoice(app, "--emit", options.form,
            {{"mlir", Form::Mlir},
             {"object", Form::Object},
             {"asm", Form::Assembly},
             {"llvm", Form::Llvm},
             {"json", Form::Json}},
            "mlir, the default, is for chert-run; object is the bare code object or PTX, and json "
            "says how to launch it");
  options.addTo(app);
  app.add_option("--size", options.sizes, "Fix a symbolic dimension of an ONNX model")
      ->type_name("NAME=N")
      ->allow_extra_args(false);
  return runWithOptions(argc, argv, app, [&] { return translate(options); });
}
