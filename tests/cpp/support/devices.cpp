#include "support/devices.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "core/profiles.hpp"
#include "core/text.hpp"
#include "restride/error.hpp"
#include "restride/runtime.hpp"

namespace restride::testing {

std::string_view setting(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets it.
  return value != nullptr && *value != '\0' ? value : otherwise;
}

namespace {

bool wanted(std::string_view kind) {
  return setting("RESTRIDE_TEST_DEVICES", "cpu,simulated,cuda,vulkan").contains(kind);
}

void add_cpu(std::vector<Configuration>& list) {
  list.push_back({.name = "cpu"});
  const std::vector<std::string> targets = cpu::simd_targets();
  for (const std::string& target : targets) {
    const std::string name = "cpu_" + target;
    // "cpu" has covered the best target, which comes first.
    if (target != targets.front()) list.push_back({.name = name, .simd_target = target});
    list.push_back(
        {.name = name + "_large", .hints = {.assume_large = true}, .simd_target = target});
  }
}

void add_gpu(std::vector<Configuration>& list, const std::string& name, Device device) {
  using enum map::Strategy;
  const auto add = [&](const char* suffix, const map::Hints& hints) {
    list.push_back({.name = name + suffix, .device = device, .hints = hints});
  };
  add("", {});
  add("_direct", {.strategy = direct, .assume_large = true});
  add("_tiled", {.strategy = tiled, .assume_large = true});
  add("_wide", {.assume_large = true, .assume_wide = true});
}

void add_real_gpus(std::vector<Configuration>& list, const std::string& kind) {
  const Device first = Device::named(kind);
  const std::size_t before = list.size();
  for (const Device device : devices()) {
    if (device.kind == first.kind) add_gpu(list, formatted("{}{}", kind, device.index), device);
  }
  if (list.size() > before) return;
  list.push_back({.name = kind,
                  .device = first,
                  .missing = formatted("no GPU: {}", join(missing_devices(), "; "))});
}

}  // namespace

const std::vector<Configuration>& configurations() {
  static const std::vector<Configuration> all = [] {
    std::vector<Configuration> list;
    if (wanted("cpu")) add_cpu(list);
    if (wanted("simulated")) {
      add_gpu(list, "simulated_h100", profiles::simulated_h100);
      add_gpu(list, "simulated_weakest", profiles::simulated_weakest);
    }
    for (const char* const kind : {"cuda", "vulkan"}) {
      if (wanted(kind)) add_real_gpus(list, kind);
    }
    return list;
  }();
  return all;
}

std::vector<Configuration> plain_configurations() {
  std::vector<Configuration> list = configurations();
  std::erase_if(list, [](const auto& c) { return c.hints.assume_large || !c.simd_target.empty(); });
  return list;
}

std::vector<Configuration> real_configurations() {
  std::vector<Configuration> list = plain_configurations();
  std::erase_if(list, [](const auto& c) { return c.device.kind == DeviceKind::simulated; });
  return list;
}

std::vector<Configuration> value_configurations() {
  std::vector<Configuration> list = configurations();
  std::erase_if(list, [](const auto& c) {
    return c.hints.assume_large &&
           (c.device.kind == DeviceKind::simulated || is_lavapipe(c.device));
  });
  return list;
}

std::vector<Configuration> scatter_configurations() {
  std::vector<Configuration> list = configurations();
  for (Configuration& c : list) {
    if (c.hints.strategy == map::Strategy::automatic) continue;
    const bool sorts = c.hints.strategy == map::Strategy::tiled;
    c.hints = {.assume_large = true, .prefer_sorting = sorts};
    c.name = c.name.substr(0, c.name.rfind('_')) + (sorts ? "_sorting" : "_large");
  }
  return list;
}

std::vector<Configuration> split(const std::vector<Configuration>& list, int parts) {
  std::vector<Configuration> result;
  for (const Configuration& whole : list) {
    for (int part = 0; part < (whole.missing.empty() ? parts : 1); ++part) {
      result.push_back(whole);
      result.back().part = part;
      if (whole.missing.empty()) result.back().name += formatted("_part{}", part);
    }
  }
  return result;
}

bool is_lavapipe(Device device) { return capabilities(device).name.starts_with("llvmpipe"); }

bool unless_float64_is_lacking(Device device, const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    const bool names_it = std::string_view(error.what()).contains("no float64");
    if (capabilities(device).has_float64 || !names_it) throw;
    return false;
  }
  return true;
}

int case_count(int usual) {
  const double factor = std::stod(std::string(setting("RESTRIDE_TEST_CASES", "1")));
  return std::max(1, static_cast<int>(usual * factor));
}

std::uint64_t test_seed() {
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  return std::hash<std::string>{}(formatted("{} {}.{}", setting("RESTRIDE_TEST_SEED", "0"),
                                            test.test_suite_name(), test.name()));
}

void OnDevice::SetUp() {
  const Configuration& configuration = GetParam();
  if (!configuration.missing.empty()) {
    const std::string_view expected = setting("RESTRIDE_EXPECT_DEVICES", "");
    ASSERT_FALSE(expected.contains(configuration.name)) << configuration.missing;
    GTEST_SKIP() << configuration.missing;
  }
  if (!configuration.simd_target.empty()) simd_target_.emplace(configuration.simd_target);
  hints_.emplace(configuration.hints);
}

void OnDevice::TearDown() {
  simd_target_.reset();
  hints_.reset();
}

}  // namespace restride::testing
