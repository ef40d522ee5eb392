// Each report of the checked mode, and the near misses that it must allow.
#include <gtest/gtest.h>

#include "core/profiles.hpp"
#include "lang/rig.hpp"
#include "support/refusal.hpp"

namespace restride::testing {
namespace {

using lang::Builder;
using lang::Value;
using enum DType;

class Checked : public ::testing::Test {
 protected:
  /// 8 threads, 64 shared bytes, an input of 24 bytes and an output of 32.
  void run(const std::function<void()>& body) {
    Rig rig(device);
    rig.add(std::vector<std::uint32_t>(6), false);
    rig.add(std::vector<std::uint32_t>(8));
    rig.run(grid, [&](Builder& builder, auto arrays) {
      k = &builder;
      t = thread_of(builder);
      in = arrays[0];
      out = at(arrays[1], t);
      body();
    });
  }

  void reports(std::string_view text, const std::function<void()>& body) {
    EXPECT_TRUE(refuses(ErrorKind::device, text, [&] { run(body); }));
  }
  void allows(const std::function<void()>& body) { EXPECT_NO_THROW(run(body)); }

  [[nodiscard]] Value garbage() const { return k->load(t * 4, uint32); }
  void stage(int offset) const {
    k->when(t == 0, [&] { k->stage(t * 0, in + offset); });
  }

  Device device = profiles::simulated_h100;
  Grid grid{.threads = 8, .shared_bytes = 64};
  Builder* k = nullptr;
  Value t;
  Value in;
  Value out;
};

TEST_F(Checked, NamesTheKernelTheThreadAndTheInstruction) {
  const auto body = [&] { k->store(out, k->load(at(in, t), uint32)); };
  reports("rig: stray read of 4 bytes at offset 24", body);
  reports("in thread 6 of group (0, 0, 0)", body);
  reports("= load uint32", body);
}

TEST_F(Checked, StrayAndMisalignedAccesses) {
  reports("stray write", [&] { k->store(out + 4, t); });
  reports("stray write", [&] { k->store(in, t); });
  reports("stray atomic", [&] { k->atomic_reduce(AtomicOp::add, in, t); });
  reports("stray access to shared bytes [64, 68)", [&] { k->store((t * 4) + 36, t); });
  reports("misaligned access of 8 bytes", [&] { k->store(out, t.spread(2)); });
  reports("stray read", [&] { stage(16); });
  reports("stray access", [&] { k->store(k->constant(uint64, INT64_MAX - 3), t); });
  reports("stray read", [&] { k->prefetch(in + 24); });
}

TEST_F(Checked, OnlyADeviceThatStagesByLoadingMayPassAnEnd) {
  const auto store_lane = [&](int lane) {
    return [=, this] { k->store(out, k->load(in + 16, uint32, 4).lane(lane)); };
  };
  reports("stray read", store_lane(1));
  device = profiles::simulated_weakest;
  allows(store_lane(1));
  reports("bytes beside an array", store_lane(2));
}

TEST_F(Checked, Races) {
  const auto neighbour = [&] { return k->load((t ^ 1) * 4, uint32); };
  reports("which thread 0 wrote", [&] { k->store(t * 0, t); });
  reports("which thread 1 wrote", [&] {
    k->store(t * 4, t);
    k->store(out, neighbour());
  });
  reports("which thread 1 read", [&] { k->store(t * 4, neighbour()); });
  reports("which thread 0 staged", [&] {
    stage(0);
    k->when(t == 0, [&] { k->store(out, garbage()); });
  });
  allows([&] {
    k->store(t, cast(t, uint8));
    k->store(out, cast(k->load(t, uint8), uint32));
  });
}

TEST_F(Checked, AtomicsRaceOnlyWithPlainAccesses) {
  const auto count = [&] {
    k->store(t * 4, t);
    k->barrier();
    k->atomic_reduce(AtomicOp::add, t * 0, t);
  };
  allows([&] {
    count();
    k->store(out, k->atomic_load(t * 0, uint32));
  });
  reports("wrote atomically", [&] {
    count();
    k->store(out, k->load(t * 0, uint32));
  });
}

TEST_F(Checked, Divergence) {
  reports("only 3 of 8 threads", [&] { k->when(t < 3, [&] { k->barrier(); }); });
  allows([&] { k->when(t > 8, [&] { k->barrier(); }); });
  device = profiles::simulated_weakest;
  const auto vote_below = [&](int end) {
    return [=, this] { k->when(t < end, [&] { k->store(out, k->ballot(t == 1)); }); };
  };
  reports("divergent subgroup", vote_below(6));
  allows(vote_below(4));
}

TEST_F(Checked, UninitialisedMemoryIsReportedWhereItMatters) {
  reports("a stored value", [&] { k->store(out, garbage() + 1); });
  reports("an address", [&] { k->store(garbage() & 4, t); });
  reports("a branch", [&] { k->when(garbage() == 0, [&] { k->store(out, t); }); });
  reports("a stored value",
          [&] { k->store(out, k->shuffle(select(t == 3, garbage(), t), t + 1)); });
  reports("a stored value", [&] {
    const lang::Variable variable(t);
    k->when(t == 5, [&] { variable.set(garbage()); });
    k->store((t * 4) + 32, variable.get());
    k->store(out, k->load((t * 4) + 32, uint32));
  });
  reports("in thread 4", [&] {
    stage(0);
    k->barrier();
    k->store(out, garbage());
  });
}

TEST_F(Checked, UnusedUninitialisedBitsAreFine) {
  allows([&] { k->store(out, select(t < 8, t, garbage())); });
  allows([&] { k->when((t > 8) & (garbage() == 0), [&] { k->store(out, t); }); });
  allows([&] {
    k->store((t * 4) + 1, cast(t, uint8));
    k->store(out, ((garbage() >> 8) & 255) + cast(bitcast(garbage(), uint8).lane(1), uint32));
  });
}

TEST_F(Checked, TheDevicesLimits) {
  device = profiles::simulated_weakest;
  const auto nothing = [] {};
  reports("no instruction for",
          [&] { k->emit(lang::Op::stage, boolean, {t.registers()[0], in.registers()[0]}); });
  grid = {.threads = 129};
  reports("129 threads", nothing);
  grid = {.groups = {65536, 1, 1}};
  reports("65536 groups along x", nothing);
  grid = {.shared_bytes = 16385};
  reports("16385 bytes of shared memory", nothing);
}

}  // namespace
}  // namespace restride::testing
