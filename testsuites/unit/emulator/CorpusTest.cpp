// Kernels from another compiler compute the right values, and raise no false report.
#include "testsuites/unit/emulator/Kernels.h"
#include "testsuites/unit/emulator/Numbers.h"

#include "llvm/ADT/StringExtras.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include <cmath>
#include <numeric>
#include <random>

using namespace llvm;

namespace chert::emulator::test {
namespace {

struct Matrix {
  /// From "128x256xf16", with values that every type holds exactly.
  Matrix(StringRef shape, std::mt19937 &random) : type(shape.rsplit('x').second) {
    shape.consumeInteger(10, rows);
    shape.drop_front().consumeInteger(10, columns);
    bytes.resize(rows * columns * type.bits / 8);
    for (size_t i = 0; i < rows * columns; ++i) {
      values.push_back((int(random() % 9) - 4) / (type.semantics ? 4.0 : 1.0));
      std::memcpy(&bytes[i * type.bits / 8], type.encode(values[i]).getRawData(), type.bits / 8);
    }
  }

  double stored(size_t index) const {
    uint64_t code = 0;
    std::memcpy(&code, &bytes[index * type.bits / 8], type.bits / 8);
    return type.decode(code);
  }

  double dot(size_t row, const Matrix &other, size_t otherRow) const {
    const double *first = &values[row * columns];
    return std::inner_product(first, first + columns, &other.values[otherRow * columns], 0.0);
  }

  NumberType type;
  size_t rows = 0;
  size_t columns = 0;
  std::vector<double> values;
  std::vector<std::byte> bytes;
};

void expectMatmul(const Matrix &a, const Matrix &b, const Matrix &c) {
  for (size_t i = 0; i < c.values.size(); ++i)
    ASSERT_EQ(c.stored(i), a.dot(i / c.columns, b, i % c.columns)) << "element " << i;
}

void expectAttention(const Matrix &q, const Matrix &k, const Matrix &v, const Matrix &out) {
  for (size_t query = 0; query < q.rows; ++query) {
    std::vector<double> sums(v.columns);
    double total = 0;
    for (size_t key = 0; key < k.rows; ++key) {
      double weight = std::exp(q.dot(query, k, key));
      total += weight;
      for (size_t column = 0; column < v.columns; ++column)
        sums[column] += weight * v.values[key * v.columns + column];
    }
    // The weights and the result, none above 1, are each rounded to f16.
    for (size_t column = 0; column < v.columns; ++column)
      ASSERT_NEAR(out.stored(query * v.columns + column), sums[column] / total, 0x1p-10);
  }
}

TEST(Corpus, EveryCodeObjectComputesItsResult) {
  auto launches = corpusTable("code-objects/launch.tsv", '\t');
  if (launches.empty())
    GTEST_SKIP() << "CHERT_SHARED names no corpus";
  for (const std::vector<std::string> &row : launches) {
    SCOPED_TRACE(row[0]);
    std::mt19937 random(row.size());
    std::vector<Matrix> matrices;
    for (StringRef shape : split(row[5], ' '))
      matrices.emplace_back(shape, random);
    auto buffers = map_to_vector(matrices, [](Matrix &each) { return bytesOf(each.bytes); });
    Dispatch dispatch =
        dispatchOf(buffers, std::stoi(row[3]), std::stoi(row[2]), std::stoi(row[4]));
    dispatch.kernel = row[1];
    Outcome outcome = run(corpusFile("code-objects/" + row[0]), dispatch, {AllowedHazards::Latent});
    EXPECT_TRUE(succeeds(outcome));
    if (row[1] == "gemm")
      expectMatmul(matrices[0], matrices[1], matrices[2]);
    else
      expectAttention(matrices[0], matrices[1], matrices[2], matrices[3]);
  }
}

} // namespace
} // namespace chert::emulator::test
