// Folding, the verifier and the printer.
#include "lang/builder.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "core/profiles.hpp"
#include "lang/rig.hpp"

namespace restride::testing {
namespace {

using lang::Instruction;
using lang::Op;
using lang::Value;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using enum DType;

class Folding : public ::testing::Test {
 protected:
  std::ptrdiff_t count(Op op) {
    return std::ranges::count(k.finish().instructions, op, &Instruction::op);
  }

  lang::Builder k{"folding", profiles::h100(), 32};
  const Value address = k.argument(uint64);
  const Value x = thread_of(k);
  const Value flag = x < 7;
};

void expect_same(const Value& a, const Value& b) { EXPECT_EQ(a.registers(), b.registers()); }

TEST_F(Folding, ConstantsAndIdentities) {
  expect_same((k.constant(int8, 100) + 100) * 2, k.constant(int8, -112));
  expect_same(k.constant(float16, 3) * 5, k.constant(float16, 15));
  for (const Value& same : {x + 0, 0 + x, x * 1, x / 1, x | 0, x & -1, x << 0, ~~x, (x + 3) - 3}) {
    expect_same(same, x);
  }
  expect_same(x * 0, k.constant(uint32, 0));
  expect_same(x * 8, x << 3);
  expect_same(x / 8, x >> 3);
  expect_same(x % 8, x & 7);
  expect_same(cast(flag, uint8) != 0, flag);
  expect_same(select(k.constant(boolean, 0), 5, x), x);
}

TEST_F(Folding, LeavesFloatsAndSignedDivisionAlone) {
  const Value real = cast(x, float32);
  k.store(address, (real + 0) * 1);
  k.store(address, cast(x, int32) / 8);
  EXPECT_EQ(count(Op::add) + count(Op::multiply) + count(Op::divide), 3);
}

TEST_F(Folding, AMoveIsOneLoadAndOneStore) {
  for (const DTypeInfo& info : dtypes) {
    if (info.dtype != boolean) k.store(address, k.load(address, info.dtype, 16 / info.bytes));
  }
  EXPECT_EQ(count(Op::load), 16);
  EXPECT_EQ(count(Op::store), 16);
  EXPECT_EQ(count(Op::slice) + count(Op::join) + count(Op::bitcast), 0);
}

TEST_F(Folding, NarrowLanesAreChosenAsWords) {
  k.store(address, select(flag, k.load(address, float16, 8), 0));
  EXPECT_EQ(count(Op::select), 4);
  EXPECT_EQ(count(Op::slice) + count(Op::join), 0);
}

TEST_F(Folding, EqualLanesArePackedOnce) {
  k.store(address, cast(x, uint8).spread(16));
  EXPECT_EQ(count(Op::join), 2);
}

TEST_F(Folding, ReusesOnlyWhatIsInScope) {
  const Value outer = x * 3;
  Value inner;
  k.when(flag, [&] {
    expect_same(3 * x, outer);
    inner = x * 5;
  });
  EXPECT_NE((x * 5).registers(), inner.registers());
  EXPECT_THAT([&] { k.store(address, inner); },
              ThrowsMessage<std::exception>(HasSubstr("outside its block")));
}

TEST_F(Folding, DropsWhatNothingNeeds) {
  const lang::Variable unread(x);
  k.when(flag, [&] { unread.set(k.load(address, uint32) + 1); });
  k.when(k.constant(boolean, 0), [&] { k.store(address, x); });
  EXPECT_TRUE(k.finish().instructions.empty());
}

TEST_F(Folding, Prints) {
  k.when(flag, [&] { k.store(address, x); });
  EXPECT_EQ(to_string(k.finish()), R"(kernel "folding": 32 threads, 8 argument bytes
  %0 = argument uint64 [0]
  %1 = position uint32 thread
  %2 = constant uint32 7
  %3 = less bool %1, %2
  %4: begin_if %3
    %5: store uint32 %0, %1
  %6: end_if
)");
}

TEST(Verifier, RefusesImpossibleGroups) {
  EXPECT_THROW(lang::verify({.group_threads = 0}), std::logic_error);
  for (const int threads : {0, 3, 128}) {
    EXPECT_THROW(lang::verify({.subgroup_threads = threads}), std::logic_error);
  }
}

TEST(Verifier, QuotesTheBrokenRule) {
  // They follow a uint32 %0, a float16 %1 and a bool %2.
  const std::vector<std::pair<std::string, std::vector<Instruction>>> cases{
      {"wrong dtype, in %3 = add uint32 %0, %1", {{Op::add, uint32, {0, 1}}}},
      {"does not exist", {{Op::add, float16, {1, 1}}}},
      {"does not exist", {{Op::convert, int32, {1}}}},
      {"does not exist", {{Op::slice, uint16, {0}, 2}}},
      {"missing", {{Op::bit_not, uint32, {}}}},
      {"not in scope", {{Op::add, uint32, {0, 3}}}},
      {"not in scope",
       {{Op::begin_if, boolean, {2}},
        {Op::bit_not, uint32, {0}},
        {Op::end_if, boolean, {}},
        {Op::bit_not, uint32, {4}}}},
      {"do not fit", {{Op::constant, uint8, {}, 256}}},
      {"past the last", {{Op::argument, uint32, {}, 0}}},
      {"past the last", {{Op::argument, uint32, {}, UINT64_MAX - 3}}},
      {"no access has this size", {{Op::store, uint32, {0, 0, 0, 0}}}},
      {"words follow", {{Op::load, uint32, {0}, 2}}},
      {"no such atomic", {{Op::atomic, float16, {0, 1}, static_cast<int>(AtomicOp::min)}}},
      {"name a variable", {{Op::assign, uint32, {0, 0}}}},
      {"no loop to leave", {{Op::break_if, boolean, {2}}}},
      {"never closed", {{Op::begin_loop, boolean, {}}}},
      {"no such block", {{Op::begin_loop, boolean, {}}, {Op::end_if, boolean, {}}}},
  };
  for (const auto& [message, instructions] : cases) {
    lang::Program program{.instructions = {{Op::constant, uint32}, {Op::constant, float16}, {}}};
    program.instructions.insert(program.instructions.end(), instructions.begin(),
                                instructions.end());
    EXPECT_THAT([&] { verify(program); }, ThrowsMessage<std::logic_error>(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace restride::testing
