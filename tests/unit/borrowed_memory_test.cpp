// Borrowed memory and interrupted waits, on a device whose work ends when the test says so.
#include <gtest/gtest.h>

#include "backends/host/host_queue.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/streams/interruption.hpp"
#include "runtime/work/transfers.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail {
namespace {

bool work_has_ended = false;

struct HeldFence : Fence {
  bool done() override { return work_has_ended; }
  void wait() override { work_has_ended = true; }
  double seconds_since(Fence& /*earlier*/) override { return 0; }
};

struct HeldQueue : HostQueue {
  void launch(Code& /*code*/, const Dispatch& /*dispatch*/) override {}
  void zero(Place /*target*/, std::size_t /*bytes*/) override { work_has_ended = false; }
  std::unique_ptr<Fence> signal(bool /*timed*/) override { return std::make_unique<HeldFence>(); }
  void finish() override { work_has_ended = true; }
};

struct HeldBackend : Backend {
  std::unique_ptr<Memory> allocate(std::size_t /*bytes*/, MemoryKind /*kind*/) override {
    return nullptr;
  }
  std::unique_ptr<Queue> create_queue() override { return std::make_unique<HeldQueue>(); }
  std::string generate(const ir::Program& /*program*/) override { return {}; }
  std::string compile(const std::string& /*source*/) override { return {}; }
  std::unique_ptr<Code> load(const std::string& /*binary*/,
                             const ir::Program& /*program*/) override {
    return nullptr;
  }
};

DeviceState& open_held_device() {
  return DeviceState::open({{.name = "held", .description = "", .limits = {.memory_bytes = 8000}},
                            [] { return std::make_unique<HeldBackend>(); }});
}

/// Starts work on borrowed bytes and drops them. The result expires when they are given back.
std::weak_ptr<void> work_on_loan(DeviceState& device, std::size_t bytes) {
  const auto lender = std::make_shared<int>();
  auto block = std::make_unique<Block>(
      Block{device.backend->borrow(256, bytes), MemoryKind::device, bytes, {}, lender});
  clear_array({std::make_shared<Allocation>(device, device.pool, std::move(block), bytes),
               &scalar_element(uint8), Layout::contiguous(bytes)});
  return lender;
}

TEST(BorrowedMemory, MemoryGoesBackOnlyOnceItsWorkHasEnded) {
  DeviceState& device = open_held_device();
  const std::weak_ptr<void> loan = work_on_loan(device, 8);
  device.pool.borrowed.give_back();
  EXPECT_FALSE(loan.expired());
  EXPECT_FALSE(work_has_ended);
  work_has_ended = true;
  device.pool.borrowed.give_back();
  EXPECT_TRUE(loan.expired());
}

TEST(BorrowedMemory, TheHostWaitsRatherThanHoldMuchMemory) {
  DeviceState& device = open_held_device();
  const std::weak_ptr<void> first = work_on_loan(device, 600);
  device.pool.borrowed.give_back();
  EXPECT_FALSE(first.expired());
  work_on_loan(device, 600);
  device.pool.borrowed.give_back();
  EXPECT_TRUE(first.expired());
}

TEST(Interruption, AnInterruptedWaitCanBeRepeated) {
  DeviceState& device = open_held_device();
  const std::weak_ptr<void> loan = work_on_loan(device, 8);
  {
    const InterruptionScope scope([] { throw std::range_error("interrupted"); });
    EXPECT_THROW(synchronize(device), std::range_error);
  }
  EXPECT_FALSE(loan.expired());
  synchronize(device);
  EXPECT_TRUE(loan.expired());
}

}  // namespace
}  // namespace lanewise::detail
