// Each instruction of a run gets a time, on the clock of the wave's MFMAs, and they are sorted by
// it. With M for an MFMA, r for a read of LDS and L for a load:
//
//   L L L L  r r r M M M M  r r r M M M M      becomes      r r r M r M L M r M L M r M L M M L
#include "targets/amdgpu/loops/Loops.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace chert::amdgpu {
namespace {

/// A read of LDS starts this long before its MFMA: its latency, and that of some queued before it.
constexpr int64_t readLead = 128;
/// The L1 cache takes this long for a copy from each of the four SIMDs.
constexpr int64_t copyCycles = 64;
/// The result of an MFMA is used so many MFMAs later, by when it needs no wait states.
constexpr int64_t resultLag = 5;

class Interleaver {
public:
  Interleaver(const Run &run, const Chip &chip) : run(run), chip(chip) {
    for (Instruction *instruction : run.instructions)
      nodes[instruction];
  }

  void apply() {
    timeMfmas();
    timeReads();
    timeResults();
    timeTransfers();
    meetDeadlines();
    followOperands();
    SmallVector<Instruction *> order = run.instructions;
    stable_sort(order, [&](Instruction *a, Instruction *b) { return timeOf(a) < timeOf(b); });
    bool hasOthers = false;
    for (Instruction *instruction : order) {
      bool isMfma = run.mfmas.contains(instruction);
      if (isMfma && hasOthers)
        pinBefore(*run.end);
      instruction->moveBefore(run.end->getIterator());
      if (isMfma && order.size() > run.mfmas.size())
        pinBefore(*run.end);
      hasOthers = !isMfma;
    }
  }

private:
  struct Node {
    std::optional<int64_t> time;
    /// It is computed from an MFMA of the run.
    bool isResult = false;
  };

  Node *find(Value *value) {
    auto found = nodes.find(dyn_cast<Instruction>(value));
    return found == nodes.end() ? nullptr : &found->second;
  }

  int64_t timeOf(Instruction *instruction) { return nodes[instruction].time.value_or(length); }

  std::optional<int64_t> firstUseOf(Instruction *instruction) {
    std::optional<int64_t> first;
    for (User *user : instruction->users())
      if (Node *node = find(user); node && node->time)
        first = std::min(first.value_or(*node->time), *node->time);
    return first;
  }

  /// Where the loop adds each sum to something else, as with block scales, a sum is finished before
  /// the next starts. Few of them then take registers at once.
  SmallVector<Instruction *> orderMfmas() {
    DenseMap<Instruction *, size_t> endOfSum;
    bool areAllUsed = true;
    auto order = to_vector(make_first_range(run.mfmas));
    for (size_t number : reverse(seq(order.size()))) {
      Instruction *mfma = order[number], *next = mfma->hasOneUse() ? mfma->user_back() : nullptr;
      size_t end = endOfSum.lookup_or(next, number);
      endOfSum[mfma] = end;
      areAllUsed &= any_of(mfma->users(), [&](User *user) { return find(user); });
    }
    if (areAllUsed)
      stable_sort(order, [&](Instruction *a, Instruction *b) { return endOfSum[a] < endOfSum[b]; });
    return order;
  }

  void timeMfmas() {
    for (Instruction *mfma : orderMfmas())
      nodes[mfma].time = std::exchange(length, length + run.mfmas.lookup(mfma));
    for (Instruction *instruction : run.instructions)
      nodes[instruction].isResult = any_of(instruction->operands(), [&](Value *operand) {
        Node *node = find(operand);
        return node && (node->isResult || run.mfmas.contains(cast<Instruction>(operand)));
      });
  }

  /// What a timed instruction needs comes just before it.
  void meetDeadlines() {
    for (Instruction *instruction : reverse(run.instructions)) {
      Node &node = nodes[instruction];
      if (std::optional<int64_t> use = firstUseOf(instruction);
          use && !node.isResult && !run.mfmas.contains(instruction))
        node.time = std::min(node.time.value_or(INT64_MAX),
                             *use - (instruction->mayReadFromMemory() ? readLead : 0));
    }
  }

  /// Reads are as late as they can be, which saves registers, but no closer together than LDS can
  /// serve them to four SIMDs.
  void timeReads() {
    meetDeadlines();
    auto reads = filter_to_vector(run.instructions, [&](Instruction *instruction) {
      return readsLds(*instruction) && nodes[instruction].time;
    });
    stable_sort(reads, [&](Instruction *a, Instruction *b) { return timeOf(a) < timeOf(b); });
    int64_t next = length;
    for (Instruction *read : reverse(reads)) {
      auto bytes = int64_t(read->getType()->getPrimitiveSizeInBits() / 8);
      nodes[read].time = next =
          std::min(timeOf(read), next - 4 * chip.waveSize * bytes / chip.bankBytes);
    }
  }

  /// When the registers that a load fills for the next step are free: those of this step's tile.
  int64_t releaseOf(Instruction *load) {
    int64_t time = 0;
    SetVector<Instruction *> reached(from_range, ArrayRef(load));
    for (size_t next = 0; next < reached.size(); ++next) {
      if (Node *node = find(reached[next]); node && node->time)
        time = std::max(time, *node->time);
      else
        for (User *user : reached[next]->users())
          if (find(user) || (isa<PHINode>(user) && find(reached[next])))
            reached.insert(cast<Instruction>(user));
    }
    return time;
  }

  /// A copy must land by a fixed time, so copies come first. A load has a whole step wherever it
  /// stands, so loads and the stores that empty their registers take the whole run.
  void timeTransfers() {
    SmallVector<Instruction *> copies, stores, loads;
    for (Instruction *instruction : run.instructions)
      if (instruction->mayReadOrWriteMemory() && !nodes[instruction].time)
        (isa<StoreInst>(instruction)       ? stores
         : instruction->mayWriteToMemory() ? copies
                                           : loads)
            .push_back(instruction);
    auto spread = [&](ArrayRef<Instruction *> all, int64_t span) {
      for (auto [number, one] : enumerate(all))
        nodes[one].time = 1 + int64_t(number) * span / std::ssize(all);
    };
    spread(copies, std::min(copyCycles * std::ssize(copies), length));
    spread(stores, length * 3 / 4);
    for (Instruction *load : loads)
      nodes[load].time = releaseOf(load);
    stable_sort(loads, [&](Instruction *a, Instruction *b) { return timeOf(a) < timeOf(b); });
    int64_t earliest = 1;
    for (Instruction *load : loads) {
      nodes[load].time = earliest = std::max(earliest, timeOf(load));
      earliest += std::min(copyCycles, length / 2 / std::ssize(loads));
    }
  }

  void timeResults() {
    for (Instruction *instruction : run.instructions) {
      Node &node = nodes[instruction];
      if (!node.isResult || run.mfmas.contains(instruction))
        continue;
      for (Value *operand : instruction->operands())
        if (Node *source = find(operand); source && source->time)
          node.time =
              std::max(node.time.value_or(0),
                       *source->time + resultLag * run.mfmas.lookup(cast<Instruction>(operand)));
    }
    meetDeadlines();
  }

  void followOperands() {
    for (Instruction *instruction : run.instructions)
      for (Value *operand : instruction->operands())
        if (find(operand))
          nodes[instruction].time =
              std::max(timeOf(instruction), timeOf(cast<Instruction>(operand)));
  }

  const Run &run;
  const Chip &chip;
  DenseMap<Instruction *, Node> nodes;
  /// The cycles of all the MFMAs.
  int64_t length = 0;
};

} // namespace

void interleave(const Run &run, const Chip &chip) { Interleaver(run, chip).apply(); }

} // namespace chert::amdgpu
