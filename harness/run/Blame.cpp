#include "harness/run/Blame.h"

#include "passes/common/Locations.h"
#include "passes/common/Module.h"
#include "passes/common/Source.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using mlir::ModuleOp;
using mlir::func::FuncOp;

namespace chert {
namespace {

/// "a, b, c and 5 more".
std::string abridged(ArrayRef<StringRef> items) {
  constexpr size_t most = 8;
  return join(items.take_front(most), ", ") +
         (items.size() > most ? formatv(" and {0} more", items.size() - most).str() : "");
}

class Tracer {
public:
  Tracer(const RunFile &run, raw_ostream &os) : run(run), os(os) {}

  Error trace(const Source &source, const Program *given, Runner &runner) {
    if (Error error = compileAgain(source.fixed ? *source.fixed : *source.module))
      return error;
    isAnew = !given || source.fixed;
    const Program &program = isAnew ? anew : *given;
    if (all_of(program.functions, [](const auto &each) { return each.launches.size() < 2; }))
      return Error::success();
    Expected<Device &> device = runner.deviceFor(program.arch);
    auto executable = device ? device->load(program.object) : device.takeError();
    if (!executable)
      return executable.takeError();
    for (auto [function, own, signature] :
         zip(program.functions, anew.functions, source.signatures)) {
      // An earlier release, or a person, may have made other launches.
      if (!std::ranges::equal(function.launches, own.launches, [](const auto &a, const auto &b) {
            return a.kernel == b.kernel && a.buffers == b.buffers;
          }))
        return Error::success();
      Expected<bool> isFound = step(**executable, function, own, signature);
      if (!isFound || *isFound)
        return isFound.takeError();
    }
    if (!unjudged.empty())
      os << "no launch was found wrong, but these could not be judged alone:\n" << unjudged;
    else if (isAnew)
      os << "in a new run, each launch computes what fusion asked of it\n";
    else
      os << "each launch computes what fusion asked of it, so the fault lies in --chert-fuse\n";
    return Error::success();
  }

private:
  Error compileAgain(ModuleOp source) {
    if (Error error = session.parse(sourceOf(source), "<source>").moveInto(atKernels))
      return error;
    for (FuncOp function : atKernels->getOps<FuncOp>())
      for (mlir::Operation &op : function.getOps())
        for (StringRef place : sourceLocations(&op).getAsValueRange<mlir::StringAttr>())
          opNames[place] = op.getName().getStringRef();
    mlir::OwningOpRef<ModuleOp> whole = atKernels->clone();
    if (Error error = compile(*whole).moveInto(anew))
      return error;
    learnOfSpills(*atKernels);
    return lowerTo(*atKernels, Level::Kernel);
  }

  /// Whether one of the function's launches is wrong. `own` is the function as compiled here.
  Expected<bool> step(Executable &executable, const ProgramFunction &function,
                      const ProgramFunction &own, const Signature &signature) {
    Expected<std::vector<Buffer>> buffers = makeBuffers(signature, run.tensors);
    if (!buffers)
      return buffers.takeError();
    // The workspace is one more buffer, so that it lasts from one launch to the next.
    Expected<Bytes> whole = Bytes::allocate(function.scratchBytes() + 2 * Buffer::guardBytes);
    if (!whole)
      return whole.takeError();
    fill(whole->array(), 0xFF);
    std::vector<HostBuffer> images = onHost(signature, *buffers);
    images.push_back({"the workspace", whole->array(), Buffer::guardBytes});
    buffers->push_back({*whole, /*isResult=*/true});

    for (auto [number, original, twin] : enumerate(function.launches, own.launches)) {
      Launch launch = original;
      launch.freedWorkspace.clear();
      auto place = [&](BufferRef &ref) {
        ref = {ref.argument.value_or(images.size() - 1),
               ref.offset + (ref.isPrepared ? function.workspaceBytes : 0)};
      };
      for_each(launch.buffers, place);
      for (TensorMap &map : launch.tensorMaps)
        place(map.base);
      if (Error error = executable.run({.launches = {launch}}, images))
        return error;
      std::optional<std::vector<Verdict>> verdicts =
          expectedToOptional(judgeAlone(launch, *buffers));
      Outcome outcome = verdicts ? worstOutcome(*verdicts) : Outcome::Unchecked;
      std::string title =
          formatv("launch {0} of {1}, {2}", number + 1, function.launches.size(), launch.kernel);
      if (outcome == Outcome::Unchecked)
        unjudged += "  " + title + ": " + describeOps(original, twin) + "\n";
      if (outcome != Outcome::Failed)
        continue;
      os << (isAnew ? "in a new run, " : "") << "the first wrong launch is " << title << ": "
         << describeOps(original, twin) << '\n';
      for (const Verdict &verdict : *verdicts)
        if (verdict.outcome == Outcome::Failed)
          os << "  its output " << StringRef(verdict.summary).drop_front(strlen("result")) << '\n';
      return true;
    }
    return false;
  }

  Expected<std::vector<Verdict>> judgeAlone(const Launch &launch, ArrayRef<Buffer> buffers) {
    auto kernel = kernelsOf(*atKernels).lookupSymbol<FuncOp>(launch.kernel);
    Expected<Signature> signature = kernel ? signatureOf(kernel, "") : badInput("");
    if (!signature)
      return signature.takeError();
    RunFile seen{.arch = run.arch};
    for (auto [parameter, ref] :
         zip(concat<Parameter>(signature->arguments, signature->results), launch.buffers)) {
      Bytes contents = buffers[*ref.argument].contents();
      if (parameter.accumulates() || ref.offset.value() + parameter.bufferBytes > contents.size())
        return badInput("");
      Expected<HostTensor> tensor =
          unpack(parameter, contents.slice(ref.offset.value(), parameter.bufferBytes));
      if (!tensor)
        return tensor.takeError();
      seen.tensors.emplace(parameter.name, *tensor);
    }
    return judge(*signature, seen);
  }

  /// The names come from the source that the program holds, and the places from the user's file.
  std::string describeOps(const Launch &launch, const Launch &twin) const {
    SmallSetVector<StringRef, 8> names;
    for (StringRef place : twin.source)
      if (StringRef name = opNames.lookup(place); !name.empty())
        names.insert(name);
    return abridged(names.getArrayRef()) +
           (launch.source.empty() ? "" : " at " + abridged(to_vector_of<StringRef>(launch.source)));
  }

  const RunFile &run;
  raw_ostream &os;
  Session session{nulls()};
  mlir::OwningOpRef<ModuleOp> atKernels;
  Program anew;
  bool isAnew = false;
  StringMap<StringRef> opNames;
  std::string unjudged;
};

} // namespace

void blame(const Source &source, const Program *program, const RunFile &run, Runner &runner,
           raw_ostream &os) {
  consumeError(Tracer(run, os).trace(source, program, runner));
  os.flush();
}

} // namespace chert
